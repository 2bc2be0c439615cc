//! What the graders of the built-in packs have in common.

/// Declares a grader whose manifests, glossary and oracle lie beside the calling file. Its last
/// engine is its default.
macro_rules! grader {
    ($(#[$doc:meta])* $name:ident for $pack:expr, engines $($version:literal)+, by $grade:expr $(, with $($method:item)+)?) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default)]
        pub struct $name;

        impl $crate::Grader for $name {
            fn pack(&self) -> &str {
                $pack
            }

            fn engines(&self) -> &[$crate::Engine] {
                static ENGINES: std::sync::LazyLock<Vec<$crate::Engine>> = std::sync::LazyLock::new(|| {
                    $crate::shared::engines([$(include_str!(concat!("engines/", $version, ".json"))),+]).into()
                });
                &ENGINES
            }

            fn default_engine(&self) -> Result<&$crate::Engine, $crate::GradeError> {
                Ok(self.engines().last().expect("it has an engine"))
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
