fn main() -> std::process::ExitCode {
    wormcal::cli::main()
}
