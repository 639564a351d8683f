fn main() -> std::process::ExitCode {
    memtail::main()
}
