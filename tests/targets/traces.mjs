// Planted Node failures. The input is a word that picks one, then a number.
import { Buffer } from "node:buffer";
import console from "node:console";
import { readFileSync } from "node:fs";
import process from "node:process";

const [word, digits] = readFileSync(process.argv[2], "utf8").split(" ");
const number = Number(digits ?? 0);
const table = [];

const left = () => table[number].width;
const right = () => table[number].width;

async function wrapped(step) {
  await null;
  try {
    step();
  } catch (cause) {
    throw new RangeError(`bad record\n${number}`, { cause });
  }
}

function reported(step) {
  try {
    step();
  } catch (error) {
    console.error(error);
  }
}

const ping = (depth) => pong(depth + 1) + 1;
const pong = (depth) => ping(depth + 1) + 1;
const descend = (depth) => (depth ? descend(depth - 1) : ping(0));

function main() {
  const step = word.endsWith("right") ? right : left;
  if (word === "after-report") reported(right);
  if (word.startsWith("plain") || word === "after-report") step();
  if (word.startsWith("wrapped")) wrapped(step);
  if (word === "survived" || word === "rejected") reported(step);
  if (word === "rejected") process.exit(1);
  if (word === "recursion") descend(number);
  if (word === "library") Buffer.alloc(0).readUInt32LE(number);
  if (word === "value") throw `bad record ${number}`;
}

main();
