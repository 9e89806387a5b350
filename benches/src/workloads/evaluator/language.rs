//! The terms, values and operations of a small language of business rules.

use std::collections::BTreeMap;
use std::future::ready;

pub type Result<T> = std::result::Result<T, Error>;
type Operand = Box<Expr>;

pub enum Expr {
    Literal(Value),
    Fact(String),
    Not(Operand),
    Negate(Operand),
    Length(Operand),
    Upper(Operand),
    Add(Operand, Operand),
    Sub(Operand, Operand),
    Mul(Operand, Operand),
    Div(Operand, Operand),
    Less(Operand, Operand),
    Equal(Operand, Operand),
    Contains(Operand, Operand),
    Index(Operand, Operand),
    And(Operand, Operand),
    Or(Operand, Operand),
    If(Operand, Operand, Operand),
    OrElse(Operand, Operand),
    List(Vec<Expr>),
    Call(String, Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    List(Vec<Value>),
}

#[derive(Debug, PartialEq)]
pub enum Error {
    UnknownFact(String),
    WrongType { operation: &'static str, found: Value },
    DivisionByZero,
    OutOfRange(i64),
}

pub struct Facts {
    pub values: BTreeMap<String, Value>,
    pub terms_evaluated: u64,
}

impl Facts {
    pub fn get(&self, name: &str) -> Result<Value> {
        self.values.get(name).cloned().ok_or_else(|| Error::UnknownFact(name.to_owned()))
    }

    /// Stands for a call to a service, whose request and reply are held across awaits.
    pub async fn call(&self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        let mut request = [0_u8; 512];
        request[..name.len()].copy_from_slice(name.as_bytes());
        let sent = ready(request.iter().filter(|byte| **byte != 0).count()).await;
        let echoed = ready(&request[..sent]).await.len();
        arguments.into_iter().try_fold(Value::Int(echoed as i64), add)
    }
}

fn wrong_type<T>(operation: &'static str, found: Value) -> Result<T> {
    Err(Error::WrongType { operation, found })
}

pub fn truth(value: Value) -> Result<bool> {
    match value {
        Value::Bool(holds) => Ok(holds),
        other => wrong_type("a condition", other),
    }
}

pub fn not(value: Value) -> Result<Value> {
    truth(value).map(|holds| Value::Bool(!holds))
}

pub fn negate(value: Value) -> Result<Value> {
    sub(Value::Int(0), value)
}

pub fn length(value: Value) -> Result<Value> {
    match value {
        Value::Text(text) => Ok(Value::Int(text.len() as i64)),
        Value::List(items) => Ok(Value::Int(items.len() as i64)),
        other => wrong_type("length", other),
    }
}

pub fn upper(value: Value) -> Result<Value> {
    match value {
        Value::Text(text) => Ok(Value::Text(text.to_uppercase())),
        other => wrong_type("upper", other),
    }
}

fn arithmetic(
    name: &'static str,
    operands: (Value, Value),
    on_ints: fn(i64, i64) -> i64,
    on_floats: fn(f64, f64) -> f64,
) -> Result<Value> {
    match operands {
        (Value::Int(a), Value::Int(b)) => Ok(Value::Int(on_ints(a, b))),
        (Value::Float(a), Value::Float(b)) => Ok(Value::Float(on_floats(a, b))),
        (Value::Int(_) | Value::Float(_), other) | (other, _) => wrong_type(name, other),
    }
}

pub fn add(a: Value, b: Value) -> Result<Value> {
    arithmetic("+", (a, b), i64::wrapping_add, |a, b| a + b)
}

pub fn sub(a: Value, b: Value) -> Result<Value> {
    arithmetic("-", (a, b), i64::wrapping_sub, |a, b| a - b)
}

pub fn mul(a: Value, b: Value) -> Result<Value> {
    arithmetic("*", (a, b), i64::wrapping_mul, |a, b| a * b)
}

pub fn div(a: Value, b: Value) -> Result<Value> {
    if b == Value::Int(0) {
        return Err(Error::DivisionByZero);
    }
    arithmetic("/", (a, b), i64::wrapping_div, |a, b| a / b)
}

pub fn less(a: Value, b: Value) -> Result<Value> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Ok(Value::Bool(a < b)),
        (Value::Float(a), Value::Float(b)) => Ok(Value::Bool(a < b)),
        (other, _) => wrong_type("<", other),
    }
}

pub fn contains(whole: Value, part: Value) -> Result<Value> {
    match (whole, part) {
        (Value::Text(text), Value::Text(part)) => Ok(Value::Bool(text.contains(&part))),
        (Value::List(items), item) => Ok(Value::Bool(items.contains(&item))),
        (other, _) => wrong_type("contains", other),
    }
}

pub fn index(list: Value, position: Value) -> Result<Value> {
    match (list, position) {
        (Value::List(items), Value::Int(position)) => {
            let item = usize::try_from(position).ok().and_then(|at| items.into_iter().nth(at));
            item.ok_or(Error::OutOfRange(position))
        }
        (other, _) => wrong_type("an index", other),
    }
}
