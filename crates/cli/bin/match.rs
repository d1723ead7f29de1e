fn main() -> std::process::ExitCode {
    eventrail_cli::match_pattern()
}
