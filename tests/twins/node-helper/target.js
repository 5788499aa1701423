'use strict';
const fs = require('fs');

class ParseError extends Error {
  constructor(text) { super(text); this.name = 'ParseError'; }
}

class Parser {
  constructor(data) { this.data = data; }
  build(text, pos) { return new ParseError(`${text} (1:${pos})`); }
  raiseAt(text, pos) { throw this.build(text, pos); }
  raise(text, token) { this.raiseAt(text, token.pos); }
  unexpected(token) { this.raise('Unexpected token', token); }
  expect(token, type) { if (token.type !== type) this.unexpected(token); }
  semicolon(token) { this.expect(token, ';'); }
  parseImport() {
    this.semicolon({ type: this.data[9] & this.data[40] & 1 ? ',' : ';', pos: this.data[20] });
  }
  parseExport() {
    this.semicolon({ type: this.data[9] & 1 ? ',' : ';', pos: 0 });
  }
  parseProgram() { this.parseImport(); this.parseExport(); }
}

const data = fs.readFileSync(process.argv[2]);
if (data.length >= 64) new Parser(data).parseProgram();
