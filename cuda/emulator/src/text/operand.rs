//! Operands, as they are written.

use super::Parsed;
use super::lexer::{Tokens, integer};

#[derive(Clone, Debug)]
pub enum Operand<'a> {
    /// A register, variable, parameter or label.
    Name(&'a str),
    /// `!p`
    Not(&'a str),
    /// `d|p`
    Both(&'a str, &'a str),
    Integer(u64),
    /// `0f3F800000`
    Single(u32),
    /// `0d3FF0000000000000` or `1.0`
    Double(f64),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `[base + offset]`
    Address(Box<Operand<'a>>, i64),
}

impl<'a> Operand<'a> {
    pub fn parse(tokens: &mut Tokens<'a>) -> Parsed<Self> {
        if tokens.accept("{") {
            let elements = tokens.list(Self::simple)?;
            tokens.expect("}")?;
            Ok(Self::Vector(elements))
        } else if tokens.accept("[") {
            let base = Self::simple(tokens)?;
            let offset = match tokens.accept("+").then(|| Self::simple(tokens)).transpose()? {
                None => 0,
                Some(Self::Integer(offset)) => offset as i64,
                Some(_) => return Err("the offset of an address must be an integer literal".into()),
            };
            tokens.expect("]")?;
            Ok(Self::Address(Box::new(base), offset))
        } else {
            Self::simple(tokens)
        }
    }

    fn simple(tokens: &mut Tokens<'a>) -> Parsed<Self> {
        let negative = tokens.accept("-");
        let token = tokens.next()?;
        let operand = match token.as_bytes()[0] {
            b'0'..=b'9' => Self::number(token, negative),
            _ if negative => None,
            b'!' => Some(Self::Not(tokens.next()?)),
            b'a'..=b'z' | b'A'..=b'Z' | b'%' | b'$' | b'_' => match tokens.accept("|") {
                true => Some(Self::Both(token, tokens.next()?)),
                false if token == "WARP_SZ" => Some(Self::Integer(32)),
                false => Some(Self::Name(token)),
            },
            _ => None,
        };
        operand.ok_or_else(|| format!("expected an operand, and found `{token}`"))
    }

    fn number(token: &str, negative: bool) -> Option<Self> {
        let sign = if negative { -1.0 } else { 1.0 };
        let hex = || u64::from_str_radix(&token[2..], 16).ok();
        Some(match (token.as_bytes(), integer(token)) {
            (_, Some(value)) => Self::Integer(if negative { value.wrapping_neg() } else { value }),
            ([b'0', b'f' | b'F', ..], _) if token.len() == 10 && !negative => Self::Single(hex()? as u32),
            ([b'0', b'd' | b'D', ..], _) if token.len() == 18 => Self::Double(sign * f64::from_bits(hex()?)),
            _ => Self::Double(sign * token.parse::<f64>().ok()?),
        })
    }
}
