fn main() -> std::process::ExitCode {
    unflip::cli::main()
}
