//! Sharing through a real SSH tunnel and behind a real TLS proxy, all on loopback.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use nix::unistd::{User, geteuid};
use unflip_core::wire::{ToPage, ToRunner};

use crate::support::{
    Case, Client, PATIENCE, Running, Sandbox, Served, assert_contains, tests_path, wait_for,
};

/// `scripts/setup` unpacks these without installing them, which would start their services.
fn server_program(name: &str) -> PathBuf {
    tests_path("../target/servers/usr/sbin").join(name)
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

fn shell(sandbox: &Sandbox, line: &str) -> Running {
    Running::new(sandbox.program("sh").args(["-c", &format!("exec {line}")]))
}

fn wait_until_listening(server: &mut Running, port: u16) {
    wait_for("the server", || {
        assert!(!server.has_ended(), "{}", server.stderr());
        TcpStream::connect(("127.0.0.1", port)).ok()
    });
}

#[test]
fn the_owner_and_a_guest_work_through_an_ssh_tunnel() {
    let (sandbox, keys) = (Sandbox::new(), Sandbox::new());
    let served = Served::start(&sandbox, Case::named("threshold").arguments("open", &[]));
    for key in ["host", "client"] {
        shell(&keys, &format!("ssh-keygen -q -t ed25519 -N '' -f {key}"))
            .wait()
            .exited(0);
    }
    // As root, sshd would want the user and folder that only its installation makes.
    let is_root = geteuid().is_root();
    let user = if is_root {
        User::from_name("daemon")
    } else {
        User::from_uid(geteuid())
    }
    .unwrap()
    .unwrap();
    let become_user = if is_root {
        format!(
            "setpriv --reuid={} --regid={} --clear-groups",
            user.uid, user.gid
        )
    } else {
        String::new()
    };
    fs::copy(server_program("sshd"), keys.path("sshd")).unwrap();
    fs::set_permissions(keys.path(""), fs::Permissions::from_mode(0o755)).unwrap();
    chown(keys.path("host"), Some(user.uid.as_raw()), None).unwrap();
    let folder = keys.path("").display().to_string();
    keys.write(
        "config",
        format!("HostKey {folder}/host\nAuthorizedKeysFile {folder}/client.pub\nStrictModes no\n"),
    );

    let near = free_port();
    let mut tunnel = shell(
        &keys,
        &format!(
            "ssh -F none -i client -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=known \
         -o ProxyCommand='{become_user} {folder}/sshd -i -e -f config' -N -L 127.0.0.1:{near}:{} {}@localhost",
            served.host(),
            user.name
        ),
    );
    wait_until_listening(&mut tunnel, near);

    let host = format!("localhost:{near}");
    let through = || {
        Client::open(
            &format!("127.0.0.1:{near}"),
            &host,
            &format!("http://{host}"),
        )
        .unwrap()
    };
    let mut owner = through().greet(&served.token, "Owner");
    let mut guest = through().greet(&owner.make_link().1, "Guest");
    owner.drive(usize::MAX);
    guest.expect_confirmation();
    guest.note("through the tunnel");
}

#[test]
fn the_documented_nginx_configuration_serves_page_and_socket_over_tls() {
    let (sandbox, port) = (Sandbox::new(), free_port());
    let origin = format!("https://triage.test:{port}");
    let served = Served::start(
        &sandbox,
        Case::named("threshold").arguments("open", &["--public-url", &format!("{origin}/unflip/")]),
    );

    let manual = fs::read_to_string(tests_path("../docs/sharing.md")).unwrap();
    let location = manual
        .split("```nginx")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap()
        .replace("127.0.0.1:8123", &served.host());
    let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {kind};"))
        .concat();
    sandbox.write("nginx.conf", format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{ access_log off; {scratch} server {{
             listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; {location} }} }}"
    ));
    let certify = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=triage.test";
    shell(&sandbox, certify).wait().exited(0);
    let mut nginx = shell(
        &sandbox,
        &format!(
            "{:?} -p \"$PWD\" -c nginx.conf -e stderr",
            server_program("nginx")
        ),
    );
    wait_until_listening(&mut nginx, port);

    let tls = format!(
        "openssl s_client -quiet -CAfile cert.pem -verify_return_error -verify_hostname triage.test -connect 127.0.0.1:{port}"
    );
    sandbox.write(
        "request",
        format!("GET /unflip/ HTTP/1.0\r\nHost: triage.test:{port}\r\n\r\n"),
    );
    let page = shell(&sandbox, &format!("{tls} <request")).wait().stdout;
    assert_contains(&page, "200 OK");
    assert_contains(&page, "content-security-policy");

    let mut carriers = Vec::new();
    let mut through = |origin: &str| {
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut carrier = sandbox.program("sh");
        carriers.push(Running::new(
            carrier
                .args(["-c", &format!("exec {tls} >&0")])
                .stdin(OwnedFd::from(theirs)),
        ));
        Client::over(
            ours.into(),
            &format!("ws://triage.test:{port}/unflip/socket"),
            origin,
        )
    };
    assert_eq!(through("https://foreign.test").err(), Some(403));
    let mut owner = through(&origin).unwrap().greet(&served.token, "Owner");
    owner.send(&ToRunner::MakeLink {
        author: None,
        campaign: false,
        label: String::new(),
    });
    let ToPage::LinkMade { token, base, .. } =
        owner.expect(|message| matches!(message, ToPage::LinkMade { .. }))
    else {
        unreachable!();
    };
    assert_eq!(base.unwrap(), format!("{origin}/unflip/"));
    let mut guest = through(&origin).unwrap().greet(&token, "Guest");
    owner.drive(usize::MAX);
    guest.expect_confirmation();
}
