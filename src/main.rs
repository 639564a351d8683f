fn main() -> std::process::ExitCode {
    memtail::cli::main()
}
