fn main() -> std::process::ExitCode {
    polyloom::cli::main()
}
