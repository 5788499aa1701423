#[inline(never)]
fn sample_at(t: &[u32; 8], i: usize, stereo: bool) -> u32 {
    if stereo {
        t[i] ^ 9 // A
    } else {
        t[i] + 4 // B
    }
}
fn run(d: Vec<u8>) -> u32 {
    std::thread::spawn(move || {
        let t = std::hint::black_box([1; 8]);
        sample_at(&t, (d[9] & 1) as usize * (8 + d[20] as usize), d[40] & 1 == 1)
    }).join().unwrap()
}
fn main() {
    let d = std::fs::read(std::env::args().nth(1).unwrap()).unwrap();
    if d.len() < 64 { return; }
    eprintln!("record {}", d[20]);
    println!("{}", run(d));
}
