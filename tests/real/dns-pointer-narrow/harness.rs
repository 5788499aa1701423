//! Parses a DNS message from a file and lists its names.
use std::process::ExitCode;

use dns_parser::{Packet, RData};

fn main() -> ExitCode {
    let Some(Ok(data)) = std::env::args().nth(1).map(std::fs::read) else {
        return ExitCode::FAILURE;
    };
    let Ok(packet) = Packet::parse(&data) else {
        return ExitCode::FAILURE;
    };
    let mut names: Vec<_> = packet.questions.iter().map(|question| question.qname).collect();
    for record in packet.answers.iter().chain(&packet.nameservers).chain(&packet.additional) {
        names.push(record.name);
        match &record.data {
            RData::CNAME(alias) => names.push(alias.0),
            RData::NS(server) => names.push(server.0),
            RData::MX(mail) => names.push(mail.exchange),
            _ => {}
        }
    }
    let lines: Vec<_> = names.iter().map(ToString::to_string).collect();
    println!("{}", lines.join("\n"));
    ExitCode::SUCCESS
}
