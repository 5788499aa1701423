struct Session { unit: String }
impl Session {
    #[inline(never)]
    fn raise(&self, text: String) -> ! { panic!("internal error in {}: {}", self.unit, text) }
    #[inline(never)]
    fn emit(&self, notes: &[&str]) -> ! { self.raise(notes.join(": ")) }
    #[inline(never)]
    fn with_span(&self, at: u8, text: &str) -> ! { self.emit(&[&format!("offset {}", at), text]) }
    #[inline(never)]
    fn missing(&self, at: u8, what: &str) -> ! { self.with_span(at, &format!("no {} recorded", what)) }
    #[inline(never)]
    fn required(&self, value: Option<u32>, at: u8) -> u32 { value.unwrap_or_else(|| self.missing(at, "type")) }
}
#[inline(never)]
fn lower_pattern(s: &Session, d: &[u8]) -> u32 {
    std::hint::black_box(s.required(if d[9] & d[40] & 1 == 0 { Some(3) } else { None }, d[20])) + 1
}
#[inline(never)]
fn lower_literal(s: &Session, d: &[u8]) -> u32 {
    std::hint::black_box(s.required(if d[9] & 1 == 0 { Some(5) } else { None }, 0)) * 2
}

fn main() {
    let data = std::fs::read(std::env::args().nth(1).unwrap()).unwrap();
    if data.len() >= 64 {
        let s = Session { unit: "demo".into() };
        println!("{}", lower_pattern(&s, &data) + lower_literal(&s, &data));
    }
}
