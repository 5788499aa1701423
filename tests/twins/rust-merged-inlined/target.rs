use std::hint::black_box;

fn read_index(data: &[u8; 64], table: &[u8]) -> u8 {
    table[usize::from(data[9] & data[40] & 1) * (8 + usize::from(data[20]))] // A
}

fn read_names(data: &[u8; 64], table: &[u8]) -> u8 {
    table[usize::from(data[9] & 1) * (9 + usize::from(data[21]))] // B
}

fn main() {
    let data = std::fs::read(std::env::args().nth(1).unwrap()).unwrap();
    let (data, table) = (data.try_into().unwrap(), black_box(vec![1; 4]));
    let index = read_index(&data, &table);
    let names = read_names(&data, &table);
    println!("{index} {names}");
}
