//! A number together with how far it can be trusted.

use serde::de::{Deserializer, Error as _, IntoDeserializer};
use serde::{Deserialize, Serialize};
use serde_untagged::UntaggedEnumVisitor;

/// Where a number comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    /// The data determine it; `low` and `high` are its 95% interval.
    Fitted,
    /// The data only confine it to `low..=high`; `value` is one choice that predicts correctly.
    Bounded,
    /// Stated by the user or by a published source.
    #[default]
    Given,
    /// Neither measured nor published.
    Assumed,
    /// The data say nothing about it, and it has no value.
    #[serde(rename = "not identifiable", alias = "not-identifiable")]
    #[strum(serialize = "not identifiable")]
    NotIdentifiable,
}

/// In a file, either a bare value (which counts as given) or a table of these fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Parameter<T> {
    /// Without one, it costs nothing.
    pub value: Option<T>,
    /// How far the value can be trusted.
    #[serde(default)]
    pub standing: Standing,
    /// The lower end of its interval or bounds.
    pub low: Option<T>,
    /// The upper end.
    pub high: Option<T>,
    /// The evidence, the source, or what would settle it.
    pub note: Option<String>,
}

impl<T> Parameter<T> {
    /// A value that a person stated.
    pub fn given(value: T) -> Self {
        Parameter::new(value, Standing::Given)
    }

    /// A value with no range or note.
    pub fn new(value: T, standing: Standing) -> Self {
        Parameter { value: Some(value), standing, ..Parameter::default() }
    }

    /// No value; the note says what would settle it.
    pub(crate) fn not_identifiable(note: impl Into<String>) -> Self {
        Parameter::default().noting(note)
    }

    /// The same, with this range.
    pub fn within(self, low: T, high: T) -> Self {
        Parameter { low: Some(low), high: Some(high), ..self }
    }

    /// The same, with this note.
    pub(crate) fn noting(self, note: impl Into<String>) -> Self {
        Parameter { note: Some(note.into()), ..self }
    }

    /// Makes it a given value if it has one that its standing or its range rules out.
    pub(super) fn accept_edit(&mut self, exceeds: impl Fn(&T, &T) -> bool) {
        let Some(value) = &self.value else { return };
        let range = self.low.as_ref().zip(self.high.as_ref());
        if self.standing == Standing::NotIdentifiable
            || range.is_some_and(|(low, high)| exceeds(low, value) || exceeds(value, high))
        {
            *self = Parameter {
                value: self.value.take(),
                standing: Standing::Given,
                ..Parameter::default()
            };
        }
    }

    /// Whether the file says nothing about it.
    pub(crate) fn is_absent(&self) -> bool {
        self.value.is_none() && self.high.is_none() && self.note.is_none()
    }
}

impl<T> Default for Parameter<T> {
    fn default() -> Self {
        let standing = Standing::NotIdentifiable;
        Parameter { value: None, standing, low: None, high: None, note: None }
    }
}

impl<T: Serialize> Serialize for Parameter<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Parameter::serialize(self, serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Parameter<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        fn bare<'de, T: Deserialize<'de>>(
            value: impl IntoDeserializer<'de, serde_untagged::de::Error>,
        ) -> Result<Parameter<T>, serde_untagged::de::Error> {
            T::deserialize(value.into_deserializer()).map(Parameter::given)
        }
        #[derive(Deserialize)]
        #[serde(transparent, bound = "T: Deserialize<'de>")]
        struct Fields<T>(#[serde(deserialize_with = "Parameter::deserialize")] Parameter<T>);

        let parameter: Parameter<T> = UntaggedEnumVisitor::new()
            .expecting("a value, or a table with `value`")
            .i64(bare)
            .f64(bare)
            .string(|text| bare(text.to_lowercase()))
            .map(|map| map.deserialize().map(|Fields(parameter)| parameter))
            .deserialize(deserializer)?;
        if parameter.value.is_none()
            && matches!(parameter.standing, Standing::Given | Standing::Fitted)
        {
            return Err(D::Error::missing_field("value"));
        }
        Ok(parameter)
    }
}

/// A time or a time per byte, in the unit its key names. It is never negative or infinite.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Cost(pub f64);

impl TryFrom<f64> for Cost {
    type Error = String;

    fn try_from(value: f64) -> Result<Cost, String> {
        if (0.0..=1e9).contains(&value) {
            Ok(Cost(value))
        } else {
            Err(format!("a cost lies between 0 and 1e9, and {value} does not"))
        }
    }
}
