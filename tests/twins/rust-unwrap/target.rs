#[inline(never)]
fn pick_font(bold: bool, font: Result<u32, std::fmt::Error>) -> u32 {
    if bold {
        font.unwrap() + 3 // A
    } else {
        font.unwrap() * 5 // B
    }
}
fn run(d: Vec<u8>) -> u32 {
    let find = |n: u8| std::hint::black_box((d[9] & 1 == 0).then_some(n as u32).ok_or(std::fmt::Error));
    pick_font(d[40] & 1 == 1, find(d[1]))
}
fn main() {
    let d = std::fs::read(std::env::args().nth(1).unwrap()).unwrap();
    if d.len() < 64 { return; }
    eprintln!("record {}", d[20]);
    println!("{}", run(d));
}
