//! A recursive-descent parser for JSON, written as if the stack had no end.

use std::fmt;

use cotask::{task, yield_now};

/// Hears of each value as the parser meets it.
pub trait Listener: Send {
    /// What to keep while an array or an object is open.
    type Open: Send;

    fn open(&mut self, depth: usize) -> Self::Open;
    fn close(&mut self, open: Self::Open);
    fn scalar(&mut self);
}

pub struct Parser<'a, L> {
    text: &'a str,
    rest: &'a str,
    listener: &'a mut L,
}

impl<'a, L: Listener> Parser<'a, L> {
    pub fn new(text: &'a str, listener: &'a mut L) -> Self {
        Self { text, rest: text, listener }
    }

    #[task]
    pub async fn document(&mut self) -> Result<(), SyntaxError> {
        self.value(0).await?;
        self.skip_space();
        self.require(self.rest.is_empty(), "the end of the input")
    }

    #[task]
    async fn value(&mut self, depth: usize) -> Result<(), SyntaxError> {
        let (is_object, end, expected) = if self.token('[') {
            (false, ']', "`,` or `]`")
        } else if self.token('{') {
            (true, '}', "`,` or `}`")
        } else {
            return self.scalar();
        };
        let open = self.listener.open(depth + 1);
        // Gives other tasks a turn. Resuming costs the same a million levels down as at the top.
        yield_now().await;

        let mut more = !self.token(end);
        while more {
            if is_object {
                self.key()?;
            }
            self.value(depth + 1).await?;
            more = self.token(',');
            if !more {
                self.expect(end, expected)?;
            }
        }
        self.listener.close(open);
        Ok(())
    }

    fn key(&mut self) -> Result<(), SyntaxError> {
        self.expect('"', "a key")?;
        self.rest_of_string()?;
        self.expect(':', "`:`")
    }

    fn scalar(&mut self) -> Result<(), SyntaxError> {
        if self.token('"') {
            self.rest_of_string()?;
        } else if !["true", "false", "null"].into_iter().any(|word| self.word(word)) {
            self.number()?;
        }
        self.listener.scalar();
        Ok(())
    }

    fn rest_of_string(&mut self) -> Result<(), SyntaxError> {
        while !self.word("\"") {
            if self.word("\\u") {
                for _ in 0..4 {
                    self.character(|c| c.is_ascii_hexdigit(), "a hexadecimal digit")?;
                }
            } else if self.word("\\") {
                self.character(|c| r#""\/bfnrt"#.contains(c), "an escape")?;
            } else {
                self.character(|c| c >= ' ', "`\"`")?;
            }
        }
        Ok(())
    }

    fn number(&mut self) -> Result<(), SyntaxError> {
        let expected = if self.word("-") { "a digit" } else { "a value" };
        if !self.word("0") {
            self.digits(expected)?;
        }
        if self.word(".") {
            self.digits("a digit")?;
        }
        if self.word("e") || self.word("E") {
            self.rest = self.rest.strip_prefix(['+', '-']).unwrap_or(self.rest);
            self.digits("a digit")?;
        }
        Ok(())
    }

    fn digits(&mut self, expected: &'static str) -> Result<(), SyntaxError> {
        self.character(|c| c.is_ascii_digit(), expected)?;
        self.rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        Ok(())
    }

    fn character(
        &mut self,
        fits: fn(char) -> bool,
        expected: &'static str,
    ) -> Result<(), SyntaxError> {
        let found = self.advance(self.rest.strip_prefix(fits));
        self.require(found, expected)
    }

    fn expect(&mut self, token: char, expected: &'static str) -> Result<(), SyntaxError> {
        let found = self.token(token);
        self.require(found, expected)
    }

    /// Skips white space, then takes `token` if it is next.
    fn token(&mut self, token: char) -> bool {
        self.skip_space();
        self.advance(self.rest.strip_prefix(token))
    }

    /// Takes `word` if it is next.
    fn word(&mut self, word: &str) -> bool {
        self.advance(self.rest.strip_prefix(word))
    }

    fn advance(&mut self, rest: Option<&'a str>) -> bool {
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r']);
    }

    fn require(&self, found: bool, expected: &'static str) -> Result<(), SyntaxError> {
        if found {
            return Ok(());
        }
        let parsed = &self.text[..self.text.len() - self.rest.len()];
        Err(SyntaxError {
            line: parsed.matches('\n').count() + 1,
            column: parsed.chars().rev().take_while(|&c| c != '\n').count() + 1,
            expected,
        })
    }
}

#[derive(Debug)]
pub struct SyntaxError {
    line: usize,
    column: usize,
    expected: &'static str,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: expected {}", self.line, self.column, self.expected)
    }
}
