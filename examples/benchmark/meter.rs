//! Clocks, and commands in a process of their own so that their peak memory is theirs alone.

use std::{
    fs,
    path::Path,
    process::{Command, ExitCode, Stdio},
    time::Instant,
};

use operatebench::Registry;
use rustix::time::{ClockId, clock_gettime};

use crate::Result;

/// Makes this program the `operatebench` command, and names the file for what that cost.
const USAGE_FILE: &str = "BENCHMARK_USAGE_FILE";

/// In seconds.
pub struct Cost {
    pub cpu: f64,
    pub wall: f64,
}

fn cpu_seconds() -> f64 {
    let now = clock_gettime(ClockId::ProcessCPUTime);
    now.tv_sec as f64 + now.tv_nsec as f64 / 1e9
}

pub fn measure(work: impl FnOnce() -> Result) -> Result<Cost> {
    let cpu = cpu_seconds();
    let wall = Instant::now();
    work()?;
    Ok(Cost { cpu: cpu_seconds() - cpu, wall: wall.elapsed().as_secs_f64() })
}

/// What `operatebench` with the words of `line` costs, and its peak resident bytes.
pub fn command(line: &str, folder: &Path, threads: usize) -> Result<(Cost, f64)> {
    let usage = folder.join("usage");
    let start = Instant::now();
    let status = Command::new(std::env::current_exe()?)
        .args(line.split_whitespace())
        .current_dir(folder)
        .env(USAGE_FILE, &usage)
        .env("RAYON_NUM_THREADS", threads.to_string())
        .env_remove("OPERATEBENCH_LEDGER")
        .stdout(Stdio::null())
        .status()?;
    let wall = start.elapsed().as_secs_f64();
    if !status.success() {
        return Err(format!("`{line}` ended with {status}").into());
    }
    let (cpu, peak_bytes) = serde_json::from_slice(&fs::read(usage)?)?;
    Ok((Cost { cpu, wall }, peak_bytes))
}

/// The other side of [`command`], if this process is that.
pub fn run_as_command() -> Option<Result<ExitCode>> {
    let usage = std::env::var_os(USAGE_FILE)?;
    let exit = operatebench::cli::main(&Registry::builtin());
    let report = || -> Result {
        let status = fs::read_to_string("/proc/self/status")?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
        let kibibytes: f64 = peak.trim_end_matches("kB").trim().parse()?;
        Ok(fs::write(usage, serde_json::to_vec(&(cpu_seconds(), kibibytes * 1024.0))?)?)
    };
    Some(report().map(|()| exit))
}
