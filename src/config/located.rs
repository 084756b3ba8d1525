//! Settings that know their file and line, and the serde reader that gives them those.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, IntoDeserializer, SeqAccess, Visitor};

use crate::diagnostic::{Diagnostic, Id, Place, Pos};
use crate::yaml::{Node, Value};

/// A value, and where the user wrote it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Located<T> {
    pub value: T,
    pub place: Place,
}

impl<T> Located<T> {
    pub fn new(value: T, place: Place) -> Self {
        Self { value, place }
    }

    /// Another value that comes from the same setting.
    pub fn with<U>(&self, value: U) -> Located<U> {
        Located::new(value, self.place.clone())
    }

    pub fn invalid(&self, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
        Id::InvalidConfig.at(self.place.clone(), message, help)
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: fmt::Display> fmt::Display for Located<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: JsonSchema> JsonSchema for Located<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

/// Reads a checked tree as `T`. `locate` says which file and line a position stands for.
pub fn read<T: DeserializeOwned>(node: &Node, locate: &dyn Fn(Pos) -> Place) -> Result<T, Error> {
    T::deserialize(Reader { node, locate })
}

/// serde has no notion of a place. `Located` asks for a pair, and the reader answers with the place and the value.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_tuple_struct("Located", 2, PlaceAndValue(PhantomData))
    }
}

struct PlaceAndValue<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for PlaceAndValue<T> {
    type Value = Located<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a place and a value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Self::Value, A::Error> {
        let missing = || de::Error::custom("a located value needs our own reader");
        let (file, line, column): (String, u32, u32) = pair.next_element()?.ok_or_else(missing)?;
        let value = pair.next_element()?.ok_or_else(missing)?;
        Ok(Located::new(value, Place::file(file).at(Pos { line, column })))
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    node: &'a Node,
    locate: &'a dyn Fn(Pos) -> Place,
}

impl IntoDeserializer<'_, Error> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let child = |node| Reader { node, ..self };
        match &self.node.value {
            Value::List(items) => visitor.visit_seq(SeqDeserializer::new(items.iter().map(child))),
            Value::Map(_) => {
                visitor.visit_map(MapDeserializer::new(self.node.entries().map(|(key, node)| (key, child(node)))))
            }
            _ => serde_json::to_value(self.node)
                .and_then(|scalar| scalar.deserialize_any(visitor))
                .map_err(de::Error::custom),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, _: usize, visitor: V) -> Result<V::Value, Error> {
        let Place { file, pos } = (self.locate)(self.node.pos);
        let place = Node::list([Node::from(&*file), i64::from(pos.line).into(), i64::from(pos.column).into()]);
        visitor.visit_seq(SeqDeserializer::new([Reader { node: &place, ..self }, self].into_iter()))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_enum(self.node.str().into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple map struct identifier ignored_any
    }
}
