// Totals the batches of a clearing file.
use std::io::Read;
use std::process::exit;

struct Posting {
    account: usize,
    cents: i64,
}

#[derive(Default)]
struct Batch {
    accounts: Vec<String>,
    postings: Vec<Posting>,
}

#[derive(Default)]
struct Reader {
    done: Vec<Batch>,
    open: Batch,
    // Where postings go until another account is chosen.
    chosen: Option<usize>,
}

fn refuse(why: &str) -> ! {
    eprintln!("bank-ledger: {why}");
    exit(1)
}

impl Reader {
    fn declare(&mut self, body: &[u8]) {
        self.open.accounts.push(String::from_utf8_lossy(&body[4..]).into_owned());
    }

    fn choose(&mut self, body: &[u8]) {
        let account = body[0] as usize;
        if account >= self.open.accounts.len() {
            refuse("unknown account");
        }
        self.chosen = Some(account);
    }

    fn post(&mut self, body: &[u8]) {
        let Some(account) = self.chosen else { refuse("no account chosen") };
        let cents = i32::from_le_bytes([body[0], body[1], body[2], body[3]]) as i64;
        self.open.postings.push(Posting { account, cents });
    }

    fn close_batch(&mut self) {
        let batch = std::mem::take(&mut self.open);
        self.done.push(batch);
    }
}

fn parse(data: &[u8]) -> Vec<Batch> {
    let Some(records) = data.strip_prefix(b"CLR1") else { refuse("not a clearing file") };
    let mut reader = Reader::default();
    for record in records.chunks_exact(16) {
        let body = &record[1..];
        match record[0] {
            b'A' => reader.declare(body),
            b'S' => reader.choose(body),
            b'P' => reader.post(body),
            b'E' => reader.close_batch(),
            _ => {} // remarks
        }
    }
    reader.done
}

fn balances(batch: &Batch) -> Vec<i64> {
    let mut sums = vec![0; batch.accounts.len()];
    for posting in &batch.postings {
        sums[posting.account] += posting.cents;
    }
    sums
}

fn main() {
    let mut data = Vec::new();
    if std::io::stdin().read_to_end(&mut data).is_err() {
        refuse("cannot read");
    }
    for (number, batch) in parse(&data).iter().enumerate() {
        println!("batch {number}");
        for (name, sum) in batch.accounts.iter().zip(balances(batch)) {
            println!("  {name:?} {sum}");
        }
    }
}
