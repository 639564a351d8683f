//! The command line. Each command parses its flags, calls an operation and prints the reply.

mod backup;
mod changes;
mod context;
mod daemon;
mod export;
mod forget;
mod history;
mod import;
mod install;
mod llm;
mod log;
mod manual;
mod memories;
mod output;
mod pause;
mod progress;
mod project;
mod reflect;
mod review;
mod scope;
mod search;
mod selfcheck;
mod status;
mod sync;
mod web;
mod welcome;

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::config::Paths;
use crate::front::hook::Hook;
use crate::front::mcp;
use crate::service::daemon::client::Client;

/// Long-term memory for AI assistants, distilled locally from the chat logs they already write.
#[derive(Parser)]
#[command(name = "memtail", version, max_term_width = 100)]
struct Cli {
    /// The data folder [default: $MEMTAIL_HOME, or ~/.local/share/memtail]
    #[arg(long, global = true, value_name = "DIR", display_order = 900)]
    home: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start the daemon, and give your assistants their memory
    Install(install::InstallArgs),
    /// Undo `install`, and keep the data
    Uninstall(install::AssistantChoice),
    /// Test the whole setup, and say how to mend what fails
    Selfcheck(selfcheck::SelfcheckArgs),

    /// Run the daemon in the foreground, or catch up once
    Run(daemon::RunArgs),
    /// Start the daemon in the background
    Start,
    /// Stop the daemon
    Stop,
    /// Show what has been read, what waits and what went wrong
    Status(status::StatusArgs),
    /// Serve the HTTP API for your own programs, on this machine only
    Api(web::ApiArgs),

    /// List memories
    List(memories::ListArgs),
    /// List the open todos as a Markdown checklist
    Todos(memories::TodosArgs),
    /// Find the memories that bear on a question
    Recall(context::RecallArgs),
    /// Print what a new conversation would be told
    Context(context::ContextArgs),
    /// Search everything that was said
    Search(search::SearchArgs),
    /// List conversations, with what each changed
    Log(log::LogArgs),
    /// Show a conversation's digest, and the command that resumes it
    Show(log::ShowArgs),
    /// Show where a memory came from, and what it replaced
    Why(history::WhyArgs),
    /// Open a local page to see, search and correct everything
    Ui(web::UiArgs),

    /// Go through what is new, doubtful or contradictory, with one key for each
    Review(review::ReviewArgs),
    /// Add a memory
    Remember(changes::RememberArgs),
    /// Correct a memory, retire it, or bring it back
    Edit(changes::EditArgs),
    /// Close a todo
    Done(changes::DoneArgs),
    /// Erase memories, or everything about something, for good
    Forget(forget::ForgetArgs),
    /// Keep what is said from now on out of memtail
    Pause(pause::PauseArgs),
    /// End a pause
    Resume,

    /// List projects, or change how one is treated
    #[command(subcommand)]
    Project(project::ProjectCommand),
    /// Read an exported chat history, or the rules in a file such as CLAUDE.md
    Import(import::ImportArgs),
    /// Work out every memory again from the archive; your own additions and edits stay
    Rebuild,
    /// Have a language model read a project's conversations, and write the notes worth keeping
    Reflect(reflect::ReflectArgs),
    /// Check the optional language model, or send it old conversations
    #[command(subcommand)]
    Llm(llm::LlmCommand),
    /// Write memories or turns as JSON Lines, or notes as a Markdown list
    Export(export::ExportArgs),
    /// Share memories between machines or with a team, through Git
    Sync(sync::SyncArgs),
    /// Write everything to one file
    Backup(backup::BackupArgs),
    /// Put the memories back as a backup has them
    Restore(backup::RestoreArgs),

    /// Answer an assistant's hook event on standard input. Always exits 0
    Hook {
        /// Give up after this many milliseconds [default: 1500]
        #[arg(long, value_name = "MS")]
        deadline: Option<u32>,
        /// The assistant that calls it, where its events don't tell
        #[arg(long, value_name = "NAME")]
        client: Option<String>,
        /// As the Claude Code plugin: start the daemon, and keep quiet where the settings have the hook too
        #[arg(long)]
        plugin: bool,
    },
    /// Serve memory tools to an assistant, over standard input and output
    Mcp {
        /// The project's folder [default: the current one]
        #[arg(long, value_name = "DIR")]
        project: Option<String>,
    },
    /// Print a shell's completion script
    Completions(manual::CompletionsArgs),
    /// Print the man page
    Man(manual::ManualArgs),
}

pub fn main() -> ExitCode {
    if let Some(hook) = Hook::from_arguments(std::env::args_os().skip(1)) {
        hook.run();
        return ExitCode::SUCCESS;
    }
    match run(&Cli::command().get_matches()) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("memtail: {}", output::harmless(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &ArgMatches) -> Result<ExitCode> {
    let cli = Cli::from_arg_matches(arguments)?;
    output::start_logging(matches!(&cli.command, Command::Run(run) if !run.once));
    let client = Client::new(Paths::find(cli.home.as_deref())?);
    // The project that a command works in may have a store of its own.
    let project = arguments.subcommand().and_then(|(_, flags)| flags.try_get_one::<String>("project").ok()?);
    let here = || client.for_project(&client.project_named(project.map_or(".", String::as_str))?);
    match cli.command {
        Command::Install(command) => command.run(&client),
        Command::Uninstall(choice) => install::uninstall(choice, &client),
        Command::Selfcheck(command) => return command.run(client.paths()),

        Command::Run(command) => command.run(&client),
        Command::Start => daemon::start(&client),
        Command::Stop => daemon::stop(&client),
        Command::Status(command) => return command.run(&client),
        Command::Api(command) => command.run(&client),

        Command::List(command) => command.run(&here()?),
        Command::Todos(command) => command.run(&here()?),
        Command::Recall(command) => command.run(&here()?),
        Command::Context(command) => command.run(&here()?),
        Command::Search(command) => command.run(&here()?),
        Command::Log(command) => command.run(&here()?),
        Command::Show(command) => command.run(&here()?),
        Command::Ui(command) => command.run(&here()?),
        Command::Why(command) => command.run(&here()?),

        Command::Review(command) => command.run(&here()?),
        Command::Remember(command) => command.run(&here()?),
        Command::Edit(command) => command.run(&here()?),
        Command::Done(command) => command.run(&here()?),
        Command::Forget(command) => command.run(&client),
        Command::Pause(command) => command.run(&client),
        Command::Resume => pause::resume(&client),

        Command::Project(command) => command.run(&client),
        Command::Import(command) => command.run(&client),
        Command::Llm(command) => command.run(&client),
        Command::Reflect(command) => command.run(&client),
        Command::Rebuild => history::rebuild(&client),
        Command::Export(command) => command.run(&here()?),
        Command::Sync(command) => command.run(&client, here),
        Command::Backup(command) => command.run(&client),
        Command::Restore(command) => command.run(&client),

        // Only listed for the help: `main` runs the hook before clap could refuse a flag.
        Command::Hook { .. } => Ok(()),
        Command::Mcp { project } => mcp::serve(client, project),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
    }
    .map(|()| ExitCode::SUCCESS)
}

/// `memtail list | head` is no failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
