//! What the graders of the built-in packs with one engine have in common.

/// Declares a grader whose manifest, glossary and oracle lie beside the calling file.
macro_rules! grader {
    ($(#[$doc:meta])* $name:ident for $pack:expr, by $grade:expr $(, with $($method:item)+)?) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default)]
        pub struct $name;

        impl $crate::Grader for $name {
            fn pack(&self) -> &str {
                $pack
            }

            fn engines(&self) -> &[$crate::Engine] {
                static ENGINES: std::sync::LazyLock<[$crate::Engine; 1]> = std::sync::LazyLock::new(|| {
                    $crate::shared::engines([include_str!("engines/1.0.0.json")])
                });
                &*ENGINES
            }

            fn grade(
                &self,
                engine: &$crate::Engine,
                episode: &operatebench_projections::Episode,
            ) -> Result<$crate::Grade, $crate::GradeError> {
                $grade(engine, episode)
            }

            fn explain(&self, name: &str) -> Option<&str> {
                $crate::shared::explain(include_str!("glossary.txt"), name)
            }

            fn builtin_oracle(&self) -> &str {
                include_str!("oracle.yaml")
            }

            $($($method)+)?
        }
    };
}
pub(crate) use grader;
