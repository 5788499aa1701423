//! Function names as people say them, without the namespaces and type arguments of C++ and Rust.

/// The function with its type or namespace: `Context::token` for
/// `<roxmltree::parse::Context as roxmltree::XmlEvents>::token::{{closure}}`.
pub fn short_name(function: &str) -> String {
    // The name of an operator has brackets that enclose nothing.
    let is_operator = |&(at, _): &(usize, &str)| {
        !function[at + "operator".len()..].starts_with(|it: char| it.is_alphanumeric() || it == '_')
    };
    let operator = function.match_indices("operator").find(is_operator);
    let (path, operator) = function.split_at(operator.map_or(function.len(), |it| it.0));
    let path = match path
        .strip_prefix('<')
        .and_then(|it| Some((it, closing(it)?)))
    {
        Some((rest, end)) => {
            let own_type = rest[..end].split(" as ").next().unwrap_or_default();
            format!("{own_type}{}", &rest[end + 1..])
        }
        None => path.into(),
    };
    let (mut plain, mut rest) = (String::new(), &path[..]);
    while let Some((before, after)) = rest.split_once('<') {
        plain += before;
        rest = closing(after).map_or("", |end| &after[end + 1..]);
    }
    plain += rest;
    let plain = plain
        .replace("(anonymous namespace)", "")
        .replace("[abi:cxx11]", "");
    // A template's name comes after its return type.
    let name = plain.rsplit(' ').next().unwrap_or_default().to_owned() + operator;
    let parts = Vec::from_iter(
        name.split("::")
            .filter(|it| !it.is_empty() && !it.starts_with('{')),
    );
    Some(parts[parts.len().saturating_sub(2)..].join("::"))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| function.into())
}

/// The last part of a short name.
pub fn bare_name(function: &str) -> &str {
    function.rsplit("::").next().unwrap_or(function)
}

/// Where the bracket that was opened just before `text` closes.
fn closing(text: &str) -> Option<usize> {
    let mut depth = 1;
    let closes = |&(at, letter): &(usize, char)| {
        depth += match letter {
            '<' => 1,
            '>' if !text[..at].ends_with('-') => -1,
            _ => 0,
        };
        depth == 0
    };
    text.char_indices().find(closes).map(|it| it.0)
}

#[cfg(test)]
mod tests {
    use super::short_name;

    #[test]
    fn a_name_keeps_its_last_two_parts() {
        for (long, short) in [
            ("read_header", "read_header"),
            (
                "<xml::parse::Context as xml::Events<'a>>::token",
                "Context::token",
            ),
            (
                "der::Reader<T>::read_string::{{closure}}",
                "Reader::read_string",
            ),
            ("apply::<fn(u8) -> u8>", "apply"),
            (
                "bool pack::v2::context<pack::helper<int, 2> >::start<short>",
                "context::start",
            ),
            ("(anonymous namespace)::parse", "parse"),
            ("geo::Box<int>::operator<", "Box::operator<"),
            ("calc::operator_of", "calc::operator_of"),
            ("<wild>", "wild"),
        ] {
            assert_eq!(short_name(long), short);
        }
    }
}
