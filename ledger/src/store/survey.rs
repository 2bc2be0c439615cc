//! Takes a ledger's inventory. The leaves and the table of streams each list every stream, so
//! each is checked against the other, and either can stand in where the other is damaged.

use super::{
    layout::{self, Definition, Row, unreadable},
    read::{View, decode_checkpoint, decode_leaf, decode_row, decode_signer},
    shield::shield,
};
use crate::{
    Problem, ProblemCode, ReadFault, StreamId,
    archive::source::Read,
    inventory::{Entry, Inventory, Leaf},
};

pub(super) fn inventory(view: &View, flaw: Option<Problem>) -> Read<Inventory> {
    let mut survey = Survey { view, inventory: Inventory::default() };
    survey.inventory.flaws.extend(flaw);
    survey.each(layout::META, |inventory, key, value| {
        if key == layout::ORIGIN_KEY {
            inventory.origin = Some(value.escape_ascii().to_string());
        }
        Ok(())
    })?;
    survey.each(layout::LEAVES, |inventory, index, data| {
        decode_leaf(index, data).map(|(index, leaf)| inventory.add_leaf(index, leaf))
    })?;
    let mut has_head = vec![false; survey.inventory.slots().len()];
    let read_all = survey.each(layout::STREAMS, |inventory, name, row| {
        let (id, row) = decode_row(name, row)?;
        let entry = inventory.find(&id);
        if let Some(has_head) = entry.as_ref().and_then(|it| has_head.get_mut(it.slot as usize)) {
            *has_head = true;
        }
        compare(inventory, &id, entry, row)
    })?;
    if read_all {
        for (slot, _) in (0..).zip(has_head).filter(|(_, has_head)| !has_head) {
            survey.inventory.flaws.push(headless(&survey.inventory.id(slot)));
        }
    }
    survey.each(layout::CHECKPOINTS, |inventory, size, note| {
        inventory.checkpoints.push(decode_checkpoint(size, note)?);
        Ok(())
    })?;
    survey.each(layout::SIGNERS, |inventory, key, _| {
        inventory.signers.insert(decode_signer(key)?);
        Ok(())
    })?;
    if survey.inventory.origin.is_none() {
        survey.inventory.flaws.push(unreadable("the ledger's origin"));
    }
    Ok(survey.inventory)
}

struct Survey<'a> {
    view: &'a View,
    inventory: Inventory,
}

impl Survey<'_> {
    /// Visits a table's rows and notes what is wrong. Returns whether it reached the end.
    fn each(
        &mut self,
        table: Definition,
        mut visit: impl FnMut(&mut Inventory, &[u8], &[u8]) -> Result<(), Problem>,
    ) -> Read<bool> {
        let inventory = &mut self.inventory;
        let scanned = ReadFault::split(shield(|| {
            self.view.scan(table, &[], |key, value| {
                let flaw = visit(inventory, key, value).err();
                inventory.flaws.extend(flaw);
                Ok(true)
            })
        }))?;
        Ok(scanned.map_err(|flaw| inventory.flaws.push(flaw)).is_ok())
    }
}

/// Holds a stream's row against its leaves, and takes from it how far an open stream has come.
fn compare(
    inventory: &mut Inventory,
    id: &StreamId,
    entry: Option<Entry>,
    row: Row,
) -> Result<(), Problem> {
    let stored = Leaf::new(id, row.head);
    let Some(entry) = entry else {
        inventory.advance(stored, row.number);
        return Err(ProblemCode::UnlistedStream.because("no leaf lists it").at(id, 0));
    };
    // After a lost leaf, positions are no longer indexes.
    placed(&entry, row, inventory.flaws.is_empty())?;
    if row.head != entry.head {
        inventory.advance(stored, row.number);
    }
    Ok(())
}

/// Checks that `row` stands at the last leaf of `entry`, or beyond it if that is open.
pub(super) fn placed(entry: &Entry, row: Row, has_indexes: bool) -> Result<(), Problem> {
    let last_leaf = entry.leaves.last().map(|(position, _)| *position as u64);
    let placed = entry.number == row.number && (last_leaf == Some(row.last_leaf) || !has_indexes);
    let moved = !entry.head.sealed && !row.head.sealed && row.head.count > entry.head.count;
    if !placed || (row.head != entry.head && !moved) {
        let detail = "its stored head disagrees with its leaves";
        return Err(ProblemCode::HeadMismatch.because(detail).in_stream(&entry.id));
    }
    Ok(())
}

pub(super) fn headless(id: &StreamId) -> Problem {
    ProblemCode::MissingStream.because("a leaf lists it, and it has no head").in_stream(id)
}
