//! The leaves of an object: text, string maps and quantities.

use std::fmt;
use std::ops::Deref;

use ebbtide_model::{Labels, Name, Resources, quantity};
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A string, which hand-written YAML may have left as a number, a boolean or null.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Text(pub Name);

impl Deref for Text {
    type Target = Name;

    fn deref(&self) -> &Name {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextVisitor)
    }
}

struct TextVisitor;

impl Visitor<'_> for TextVisitor {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E>(self, value: &str) -> Result<Text, E> {
        Ok(Text(value.into()))
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Text, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Text, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Text, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Text, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_unit<E>(self) -> Result<Text, E> {
        Ok(Text::default())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TextMap(pub Labels);

impl<'de> Deserialize<'de> for TextMap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(TextMapVisitor { except: &[] })
    }
}

impl Serialize for TextMap {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// Where deployment tools keep a copy of the whole object: large, and it may hold secrets.
const COPIES: &[&str] = &[
    "kubectl.kubernetes.io/last-applied-configuration",
    "kapp.k14s.io/original",
    "objectset.rio.cattle.io/applied",
    "banzaicloud.com/last-applied",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Annotations(TextMap);

impl Deref for Annotations {
    type Target = Labels;

    fn deref(&self) -> &Labels {
        &self.0.0
    }
}

impl<'de> Deserialize<'de> for Annotations {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let visitor = TextMapVisitor { except: COPIES };
        deserializer.deserialize_map(visitor).map(Self)
    }
}

struct TextMapVisitor {
    except: &'static [&'static str],
}

impl<'de> Visitor<'de> for TextMapVisitor {
    type Value = TextMap;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map of strings")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<TextMap, A::Error> {
        let mut pairs = Vec::new();
        while let Some((key, Text(value))) = map.next_entry::<Name, Text>()? {
            if !self.except.contains(&key.as_str()) {
                pairs.push((key, value));
            }
        }
        Ok(TextMap(pairs.into_iter().collect()))
    }
}

/// Amounts by resource name. Unlike [`Resources`], it tells zero from absent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quantities(pub Vec<(Name, i64)>);

impl Quantities {
    pub fn resources(&self) -> Resources {
        let mut resources = Resources::default();
        self.write_over(&mut resources);
        resources
    }

    pub fn write_over(&self, resources: &mut Resources) {
        for (name, amount) in &self.0 {
            resources.set(name, *amount);
        }
    }
}

impl<'de> Deserialize<'de> for Quantities {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Quantities {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map of quantities")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(resource) = map.next_key::<Name>()? {
            let amount = map.next_value_seed(QuantityOf(&resource))?;
            self.0.push((resource, amount));
        }
        Ok(self)
    }
}

impl Serialize for Quantities {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(resource, amount)| {
            let suffix = if resource == "cpu" { "m" } else { "" };
            (resource, format!("{amount}{suffix}"))
        }))
    }
}

struct QuantityOf<'a>(&'a str);

impl<'de> DeserializeSeed<'de> for QuantityOf<'_> {
    type Value = i64;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<i64, D::Error> {
        match Option::<Text>::deserialize(deserializer)? {
            Some(text) => quantity::parse(self.0, &text).map_err(D::Error::custom),
            None => Ok(0),
        }
    }
}
