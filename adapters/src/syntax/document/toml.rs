//! Parses TOML into nodes.

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::{Member, Node, Shape, parse::Refusal};

pub(super) fn read(text: &str) -> Result<Node, Refusal> {
    let table = DeTable::parse(text).map_err(|error| {
        Refusal::invalid(error.span().unwrap_or_default(), error.message().into())
    })?;
    Ok(Node { span: table.span(), shape: object(table.get_ref()) })
}

fn object(table: &DeTable<'_>) -> Shape {
    let members = table.iter().map(|(key, value)| Member {
        key: key.get_ref().to_string(),
        key_span: key.span(),
        value: node(value),
    });
    let mut members: Vec<_> = members.collect();
    members.sort_by_key(|member| member.key_span.start);
    Shape::Object(members)
}

fn node(value: &toml::Spanned<DeValue<'_>>) -> Node {
    let shape = match value.get_ref() {
        DeValue::Table(table) => object(table),
        DeValue::Array(items) => Shape::Array(items.iter().map(node).collect()),
        DeValue::String(text) => Shape::Scalar(text.to_string().into()),
        DeValue::Boolean(flag) => Shape::Scalar((*flag).into()),
        DeValue::Integer(number) => {
            Shape::Scalar(i64::from_str_radix(number.as_str(), number.radix()).ok().into())
        }
        DeValue::Float(number) => Shape::Scalar(number.as_str().parse::<f64>().ok().into()),
        DeValue::Datetime(time) => Shape::Scalar(Value::String(time.to_string())),
    };
    Node { span: value.span(), shape }
}
