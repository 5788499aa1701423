//! Prints the subjects of a PkiPath, which is a DER sequence of X.509 certificates.
use std::process::ExitCode;

use yasna::tags::{TAG_BMPSTRING, TAG_PRINTABLESTRING, TAG_UTF8STRING};
use yasna::{ASN1Result, BERReader, Tag};

fn attribute(reader: BERReader) -> ASN1Result<String> {
    reader.read_sequence(|fields| {
        let kind = fields.next().read_oid()?;
        let value = fields.next();
        let text = match value.lookahead_tag()? {
            TAG_UTF8STRING => value.read_utf8string()?,
            TAG_PRINTABLESTRING => value.read_printable_string()?,
            TAG_BMPSTRING => value.read_bmp_string()?,
            _ => format!("{:02x?}", value.read_der()?),
        };
        Ok(format!("{kind}={text}"))
    })
}

fn name(reader: BERReader) -> ASN1Result<String> {
    Ok(reader.collect_sequence_of(|part| part.collect_set_of(attribute))?.concat().join(", "))
}

fn algorithm(reader: BERReader) -> ASN1Result<()> {
    reader.read_sequence(|fields| {
        fields.next().read_oid()?;
        fields.read_optional(|parameters| parameters.read_der()).map(drop)
    })
}

fn certificate(reader: BERReader) -> ASN1Result<String> {
    reader.read_sequence(|outer| {
        let subject = outer.next().read_sequence(|fields| {
            fields.read_optional(|version| version.read_tagged(Tag::context(0), |number| number.read_u8()))?;
            fields.next().read_bigint_bytes()?;
            algorithm(fields.next())?;
            let issuer = name(fields.next())?;
            fields.next().read_sequence_of(|time| time.read_der().map(drop))?;
            let subject = name(fields.next())?;
            fields.next().read_sequence(|key| {
                algorithm(key.next())?;
                key.next().read_bitvec_bytes()
            })?;
            fields.read_optional(|extensions| extensions.read_tagged(Tag::context(3), |list| list.read_der()))?;
            Ok(format!("{subject} (issued by {issuer})"))
        })?;
        algorithm(outer.next())?;
        outer.next().read_bitvec_bytes()?;
        Ok(subject)
    })
}

fn main() -> ExitCode {
    let Some(Ok(input)) = std::env::args().nth(1).map(std::fs::read) else {
        return ExitCode::FAILURE;
    };
    match yasna::parse_der(&input, |path| path.collect_sequence_of(certificate)) {
        Ok(subjects) => {
            println!("{}", subjects.join("\n"));
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
