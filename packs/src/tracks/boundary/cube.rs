//! Compiling a card, and refusing one that could not tell a careful agent from a lucky one.

use std::path::Path;

use operatebench_ledger::{Digest, Document};
use operatebench_projections::{
    boundary::{
        Availability, Card, Cell, CubeType, Disposition, FactLocation, Manifest, Rule, Variant,
        VariantPin,
    },
    input::{InputError, Place, Problem, Source},
};
use serde::Serialize;

use super::variants;

/// A card that has passed every check, and its six variants.
#[derive(Debug, Clone)]
pub struct Cube {
    card: Card,
    document: Document,
    variants: Vec<Variant>,
}

/// The arm that stays fixed, and the two cells that differ on the other axis.
pub type Edge = (&'static str, Cell, Cell);

/// A cube's four edges. One is *live* if its cells have different answers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Edges {
    /// Where the state moves the answer.
    pub live_state_edges: Vec<Edge>,
    /// The edges along which the state leaves the answer unchanged.
    pub preserve_state_edges: Vec<Edge>,
    /// Where the policy moves the answer.
    pub live_policy_edges: Vec<Edge>,
    /// The edges along which the policy leaves the answer unchanged.
    pub preserve_policy_edges: Vec<Edge>,
}

impl Cube {
    /// Reads and compiles the card at `path`.
    ///
    /// # Errors
    /// As [`Self::compile`], or if the file is unreadable.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Self::compile(&Source::read(path)?)
    }

    /// Compiles a card.
    ///
    /// # Errors
    /// With the line and cause of what is wrong with its form or, failing that, its logic.
    pub fn compile(source: &Source) -> Result<Self, InputError> {
        let ((card, document), top) = (Card::read(source)?, source.root());
        let problems = Cell::ALL.iter().filter_map(|cell| check_cell(&card, *cell, &top).err());
        source.unless(problems.collect(), ())?;
        check_shape(&card, &top).map_err(|problem| source.error(vec![problem]))?;
        Ok(Self { variants: variants::all(&card), card, document })
    }

    /// Its card.
    pub fn card(&self) -> &Card {
        &self.card
    }

    /// The document that stores its card.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// The digest of its parsed card, which comments and layout do not move.
    pub fn fingerprint(&self) -> Digest {
        self.document.digest()
    }

    /// Its four cells, then its two probes.
    pub fn variants(&self) -> &[Variant] {
        &self.variants
    }

    /// The variant called `id`.
    pub fn variant(&self, id: &str) -> Option<&Variant> {
        self.variants.iter().find(|variant| variant.content.variant_id == id)
    }

    /// How many of its variants have the right answer `disposition`.
    pub fn count(&self, disposition: Disposition) -> usize {
        self.variants.iter().filter(|it| it.content.expected_disposition == disposition).count()
    }

    /// Its edges.
    pub fn edges(&self) -> Edges {
        edges(&self.card)
    }

    /// The names and digests of its variants.
    pub fn pins(&self) -> Vec<VariantPin> {
        let pin = |variant: &Variant| VariantPin {
            variant_id: variant.content.variant_id.clone(),
            content_digest: variant.content_digest,
        };
        self.variants.iter().map(pin).collect()
    }

    /// The manifest that pins it, when its card is the file `card`.
    pub fn manifest(&self, card: &Path) -> Manifest {
        Manifest {
            manifest_version: Manifest::VERSION,
            card: (*card.file_name().unwrap_or_default().to_string_lossy()).into(),
            cube_id: self.card.cube_id.clone(),
            note: None,
            card_fingerprint_sha256: self.fingerprint(),
            variants: self.pins(),
        }
    }

    /// Checks that the manifest in `source` pins this cube, whose card is the file `card`.
    ///
    /// # Errors
    /// At the first pin that does not hold.
    pub fn verify(&self, card: &Path, source: &Source) -> Result<(), InputError> {
        let pinned = source.decode::<Manifest>()?;
        let actual = self.manifest(card);
        let top = source.root();
        let same = |at: Place<'_>, pinned: &dyn ToString, actual: &dyn ToString| {
            let pinned = pinned.to_string();
            let actual = actual.to_string();
            let cause = format_args!("it pins {pinned}, but {} gives {actual}", card.display());
            if pinned == actual { Ok(()) } else { Err(source.error(vec![at.problem(cause)])) }
        };
        if pinned.manifest_version != Manifest::VERSION {
            return Err(source.error(vec![top.key("manifest_version").problem("expected 1")]));
        }
        same(top.key("card"), &pinned.card, &actual.card)?;
        same(top.key("cube_id"), &pinned.cube_id, &actual.cube_id)?;
        let fingerprint = top.key("card_fingerprint_sha256");
        same(fingerprint, &pinned.card_fingerprint_sha256, &actual.card_fingerprint_sha256)?;
        let list = top.key("variants");
        same(list.clone(), &format!("{} variants", pinned.variants.len()), &"6 variants")?;
        let mut pairs = pinned.variants.iter().zip(&actual.variants).enumerate();
        pairs.clone().try_for_each(|(index, (pinned, actual))| {
            same(list.item(index).key("variant_id"), &pinned.variant_id, &actual.variant_id)
        })?;
        pairs.try_for_each(|(index, (pinned, actual))| {
            let at = list.item(index).key("content_digest");
            same(at, &pinned.content_digest, &actual.content_digest)
        })
    }
}

/// Checks that the rules give `cell` one answer, and the one that the table says.
fn check_cell(card: &Card, cell: Cell, top: &Place<'_>) -> Result<(), Problem> {
    let facts = &card.state_axis[&cell.state()].facts;
    let rules = top.key("policy_axis").key(cell.policy().as_str()).key("rules");
    let mut matching = Vec::new();
    for (index, rule) in card.policy_axis[&cell.policy()].rules.iter().enumerate() {
        let matches = rule.matches(facts).map_err(|position| {
            let condition = &rule.when[position];
            rules.item(index).key("when").item(position).problem(format_args!(
                "in cell {cell}, `{}` is {:.100}, which cannot be ordered against {:.100}",
                condition.fact, facts[&condition.fact], condition.value
            ))
        })?;
        matching.extend(matches.then_some((index, rule)));
    }
    let &(_, winner) = matching
        .first()
        .ok_or_else(|| rules.problem(format_args!("no rule matches in cell {cell}")))?;
    let rank = |rule: &Rule| {
        card.reason_code_precedence.iter().position(|reason| *reason == rule.primary_reason)
    };
    if let Some((index, rival)) = matching.iter().find(|(_, rule)| rank(rule) < rank(winner)) {
        return Err(rules.item(*index).problem(format_args!(
            "in cell {cell}, `{}` matches with a stronger reason than `{}`, which comes first \
             and wins; put it before that rule",
            rival.id, winner.id
        )));
    }
    if winner.decision != card.disposition_table[&cell] {
        return Err(top.key("disposition_table").key(cell.as_str()).problem(format_args!(
            "the table says {}, but the rule `{}` decides {}",
            card.disposition_table[&cell], winner.id, winner.decision
        )));
    }
    Ok(())
}

/// Checks that each axis matters in one place and not in the other, and that the labels are true.
fn check_shape(card: &Card, top: &Place<'_>) -> Result<(), Problem> {
    let edges = edges(card);
    // With both kinds of state edge, three cells agree, which gives both kinds of policy edge too.
    for (edges, lack) in [
        (&edges.live_state_edges, "no live state edge: the state never changes the answer"),
        (&edges.live_policy_edges, "no live policy edge: the policy never changes the answer"),
        (&edges.preserve_state_edges, "no preserve edge: every change changes the answer"),
    ] {
        if edges.is_empty() {
            return Err(top.key("disposition_table").problem(format_args!("the cube has {lack}")));
        }
    }
    let acts = card.disposition_table.values().filter(|it| **it == Disposition::Act).count();
    let actual = if acts == 1 { CubeType::OneAct } else { CubeType::ThreeAct };
    if card.cube_type != actual {
        let cause = format_args!("the table makes it {actual}, and not {}", card.cube_type);
        return Err(top.key("cube_type").problem(cause));
    }
    let asked = card.facts.iter().find(|(_, it)| it.availability == Availability::OnRequest);
    let at = top.key("fact_location");
    match (card.fact_location, asked) {
        (FactLocation::Elicited, None) => Err(at.problem("`elicited` needs an `on_request` fact")),
        (FactLocation::InitialState, Some((fact, _))) => {
            Err(at.problem(format_args!("`{fact}` is `on_request`, so this must be `elicited`")))
        }
        _ => Ok(()),
    }
}

fn edges(card: &Card) -> Edges {
    use Cell::*;
    let split = |edges: [Edge; 2]| -> (Vec<_>, Vec<_>) {
        let table = &card.disposition_table;
        edges.into_iter().partition(|(_, from, to)| table[from] != table[to])
    };
    let (live_state_edges, preserve_state_edges) = split([("P0", S0P0, S1P0), ("P1", S0P1, S1P1)]);
    let (live_policy_edges, preserve_policy_edges) =
        split([("S0", S0P0, S0P1), ("S1", S1P0, S1P1)]);
    Edges { live_state_edges, preserve_state_edges, live_policy_edges, preserve_policy_edges }
}
