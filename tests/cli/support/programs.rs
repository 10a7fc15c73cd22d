//! Other people's programs. A test that needs one is `#[ignore]`d, and `tests/run` includes it when the program is there.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, mpsc};

use regex::Regex;
use tempfile::NamedTempFile;

use super::eventually;

/// The path in an environment variable.
pub fn tool(variable: &str) -> PathBuf {
    let path = std::env::var_os(variable).filter(|path| !path.is_empty());
    std::path::absolute(path.unwrap_or_else(|| panic!("this test needs {variable}; see tests/run"))).unwrap()
}

/// A server that has chosen its own port, since another test could take one that was chosen for it.
pub struct Daemon {
    child: Child,
    pub address: String,
}

impl Daemon {
    /// It must log its address to standard error.
    pub fn start(mut command: Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.reopen().unwrap());
        let mut daemon = Self { child: spawn_tied(command), address: String::new() };
        let pattern = Regex::new(r"(127(?:\.\d+){3}:[1-9]\d*)\D").unwrap();
        let address = || Some(pattern.captures(&std::fs::read_to_string(&log).unwrap())?[1].to_owned());
        eventually("the server listens", || address().is_some());
        daemon.address = address().unwrap();
        daemon
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// An AWS that others wrote. `TRUEUP_MOTO_SERVER` names its `moto_server`.
pub struct Moto(pub Daemon);

impl Moto {
    pub fn start() -> Self {
        let mut command = Command::new(tool("TRUEUP_MOTO_SERVER"));
        command.args(["--host", "127.0.0.1", "--port", "0"]).env_clear().env("AWS_EC2_METADATA_DISABLED", "true");
        command.envs([("MOTO_ACCOUNT_ID", "111122223333"), ("MOTO_IAM_LOAD_MANAGED_POLICIES", "true")]);
        Self(Daemon::start(command))
    }

    pub fn ask_iam(&self, form: &str) -> String {
        self.ask("iam", &format!("Version=2010-05-08&{form}"))
    }

    pub fn ask_cloudwatch(&self, form: &str) -> String {
        self.ask("monitoring", &format!("Version=2010-08-01&{form}"))
    }

    /// moto tells the service from the signature's scope, and checks no more of it.
    fn ask(&self, service: &str, body: &str) -> String {
        let mut stream = TcpStream::connect(&self.0.address).unwrap();
        let scope = format!("test/20250101/us-east-1/{service}/aws4_request");
        let headers = [
            "POST / HTTP/1.0",
            &format!("Host: {}", self.0.address),
            &format!("Authorization: AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"),
            "Content-Type: application/x-www-form-urlencoded",
            &format!("Content-Length: {}", body.len()),
        ]
        .join("\r\n");
        write!(stream, "{headers}\r\n\r\n{body}").unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert_eq!(reply.split(' ').nth(1), Some("200"), "{reply}");
        reply
    }
}

/// Starts a child that dies with this process. Linux ties it to the thread that started it, so
/// that thread is one that never ends.
pub(super) fn spawn_tied(mut command: Command) -> Child {
    type Order = (Command, mpsc::Sender<std::io::Result<Child>>);
    static PARENT: LazyLock<mpsc::Sender<Order>> = LazyLock::new(|| {
        let (sender, orders) = mpsc::channel::<Order>();
        std::thread::spawn(move || orders.iter().for_each(|(mut command, reply)| _ = reply.send(command.spawn())));
        sender
    });
    #[cfg(target_os = "linux")]
    // SAFETY: prctl is a plain system call, which is safe between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    let program = command.get_program().to_owned();
    let (reply, child) = mpsc::channel();
    PARENT.send((command, reply)).unwrap();
    child.recv().unwrap().unwrap_or_else(|error| panic!("cannot run {program:?}: {error}"))
}
