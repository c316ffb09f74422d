//! Splits PTX into tokens.

use super::Parsed;

/// A cursor over the tokens of a text. A token is a word such as `ld.shared::cta.u32`, a number, a string,
/// or one mark.
pub struct Tokens<'a> {
    /// The text from the next token on.
    rest: &'a str,
    next_line: u32,
    /// The line of the token that was taken last.
    pub line: u32,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = Self { rest: text, next_line: 1, line: 1 };
        tokens.skip_blanks();
        tokens
    }

    fn skip(&mut self, bytes: usize) {
        let (skipped, rest) = self.rest.split_at(bytes);
        self.next_line += skipped.bytes().filter(|&byte| byte == b'\n').count() as u32;
        self.rest = rest;
    }

    fn skip_blanks(&mut self) {
        loop {
            self.skip(self.rest.len() - self.rest.trim_ascii_start().len());
            let end = match self.rest.as_bytes() {
                [b'/', b'/', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => return,
            };
            self.skip(self.rest[2..].find(end).map_or(self.rest.len(), |at| 2 + at + end.len()));
        }
    }

    /// The next token, which is empty at the end of the text.
    pub fn peek(&self) -> &'a str {
        let bytes = self.rest.as_bytes();
        if bytes.first() == Some(&b'"') {
            return self.rest[1..].find('"').map_or(self.rest, |at| &self.rest[..at + 2]);
        }
        let is_decimal = |text: &[u8]| text.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.');
        let mut end = 0;
        loop {
            end += match bytes[end..] {
                [b'e' | b'E', b'+' | b'-', ..] if end > 0 && is_decimal(&bytes[..end]) => 2,
                [b':', b':', ..] => 2,
                [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%' | b'.', ..] => 1,
                _ if end == 0 => return &self.rest[..self.rest.chars().next().map_or(0, char::len_utf8)],
                _ => return &self.rest[..end],
            };
        }
    }

    pub fn next(&mut self) -> Parsed<&'a str> {
        let token = self.peek();
        if token.is_empty() {
            return Err("the text ends too early".into());
        }
        self.line = self.next_line;
        self.skip(token.len());
        self.skip_blanks();
        Ok(token)
    }

    /// Takes the next token if it is `token`.
    pub fn accept(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && self.peek() == token && self.next().is_ok()
    }

    pub fn expect(&mut self, token: &str) -> Parsed {
        if self.accept(token) { Ok(()) } else { Err(format!("expected `{token}` before `{}`", self.peek())) }
    }

    pub fn number(&mut self) -> Parsed<u32> {
        let token = self.next()?;
        let number = integer(token).and_then(|value| value.try_into().ok());
        number.ok_or_else(|| format!("expected a number, and found `{token}`"))
    }

    /// One or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Drops the tokens that share a line with the last one.
    pub fn skip_line(&mut self) {
        while self.next_line == self.line && self.next().is_ok() {}
    }

    pub fn skip_past(&mut self, token: &str) -> Parsed {
        while self.next()? != token {}
        Ok(())
    }
}

/// The value of an integer literal, in any of C's bases.
pub fn integer(token: &str) -> Option<u64> {
    let digits = token.strip_suffix('U').unwrap_or(token);
    let (digits, base) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    u64::from_str_radix(digits, base).ok()
}
