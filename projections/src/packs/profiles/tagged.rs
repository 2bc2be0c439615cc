//! Actions and events whose fields stand in the variants themselves.

/// Declares an enum of payloads, each under its type. To send one of the `events`, an actor needs
/// the authority that is named like its type.
macro_rules! tagged {
    ($(#[$meta:meta])* events $name:ident {$(
        $(#[$doc:meta])* $tag:literal => $variant:ident $fields:tt
    )*}) => {
        tagged! { $(#[$meta])* actions $name { $($(#[$doc])* $tag => $variant $fields)* } }

        impl $crate::scenario::Happenings for $name {
            const AUTHORITIES: &[(&str, &str)] = &[$(($tag, $tag)),*];
        }
    };
    ($(#[$meta:meta])* actions $name:ident {$(
        $(#[$doc:meta])*
        $tag:literal => $variant:ident { $($(#[$how:meta])* $field:ident: $type:ty),* $(,)? }
    )*}) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {$(
            $(#[$doc])*
            #[serde(rename = $tag)]
            $variant {$(
                #[doc = concat!("The payload's `", stringify!($field), "`.")]
                $(#[$how])*
                $field: $type,
            )*},
        )*}
    };
}
pub(crate) use tagged;
