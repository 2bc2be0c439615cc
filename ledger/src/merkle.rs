//! The Merkle tree of RFC 6962, section 2.1. Arithmetic only: it knows no file.

use crate::Digest;

/// `SHA-256(0x00 ‖ data)`.
pub(crate) fn leaf_hash(data: &[u8]) -> Digest {
    Digest::of_parts([&[0], data])
}

/// `SHA-256(0x01 ‖ left ‖ right)`.
fn node_hash(left: Digest, right: Digest) -> Digest {
    Digest::of_parts([&[1][..], left.as_bytes(), right.as_bytes()])
}

/// How many of `size` leaves, two or more, go left: the largest power of two below it.
fn split(size: u64) -> u64 {
    1 << (size - 1).ilog2()
}

/// Subtrees of fewer leaves are hashed anew each time, which keeps a tree small.
const LOWEST: u64 = 16;

/// The hashes of full subtrees, level by level, so that any root or proof takes logarithmic time.
pub(crate) struct Tree<'a> {
    size: u64,
    leaf_hash: Box<dyn Fn(usize) -> Digest + 'a>,
    levels: Vec<Vec<Digest>>,
}

impl<'a> Tree<'a> {
    pub(crate) fn new(size: usize, leaf_hash: impl Fn(usize) -> Digest + 'a) -> Self {
        let mut tree = Self { size: size as u64, leaf_hash: Box::new(leaf_hash), levels: vec![] };
        let lowest = (0..tree.size / LOWEST).map(|at| tree.subtree(at * LOWEST, LOWEST));
        tree.levels = vec![lowest.collect()];
        while let Some(level) = tree.levels.last().filter(|level| level.len() > 1) {
            let pairs = level.chunks_exact(2).map(|pair| node_hash(pair[0], pair[1]));
            tree.levels.push(pairs.collect());
        }
        tree
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    /// The root that the tree had at `size` leaves, if it has that many.
    pub(crate) fn root(&self, size: u64) -> Option<Digest> {
        match size {
            0 => Some(Digest::of("")),
            _ => (size <= self.size()).then(|| self.subtree(0, size)),
        }
    }

    /// The audit path of leaf `index` among the first `size`, from the leaf upward.
    pub(crate) fn prove(&self, index: u64, mut size: u64) -> Vec<Digest> {
        assert!(index < size && size <= self.size());
        let mut start = 0;
        let mut path = Vec::new();
        while size > 1 {
            let left = split(size);
            if index < start + left {
                path.push(self.subtree(start + left, size - left));
                size = left;
            } else {
                path.push(self.subtree(start, left));
                (start, size) = (start + left, size - left);
            }
        }
        path.reverse();
        path
    }

    /// The proof that the first `size` leaves continue the first `old`, by RFC 6962, section 2.1.2.
    pub(crate) fn prove_consistency(&self, old: u64, mut size: u64) -> Vec<Digest> {
        assert!(old <= size && size <= self.size());
        let mut start = 0;
        let mut path = Vec::new();
        while old > 0 && start + size != old {
            let left = split(size);
            if old <= start + left {
                path.push(self.subtree(start + left, size - left));
                size = left;
            } else {
                path.push(self.subtree(start, left));
                (start, size) = (start + left, size - left);
            }
        }
        // The old root is known to the checker, and any other subtree is not.
        path.extend((start > 0).then(|| self.subtree(start, size)));
        path.reverse();
        path
    }

    fn subtree(&self, start: u64, size: u64) -> Digest {
        if size == 1 {
            return (self.leaf_hash)(start as usize);
        }
        let level = (size / LOWEST).checked_ilog2().filter(|_| size.is_power_of_two());
        if let Some(level) = level.and_then(|level| self.levels.get(level as usize)) {
            return level[(start / size) as usize];
        }
        let left = split(size);
        node_hash(self.subtree(start, left), self.subtree(start + left, size - left))
    }
}

/// The roots of a tree's largest full subtrees, which are all that more leaves need.
#[cfg(feature = "store")]
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Frontier {
    size: u64,
    roots: Vec<Digest>,
}

#[cfg(feature = "store")]
impl Frontier {
    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(crate) fn push(&mut self, leaf: Digest) {
        let kept = self.roots.len() - self.size.trailing_ones() as usize;
        let joined = self.roots.drain(kept..).rfold(leaf, |right, left| node_hash(left, right));
        self.roots.push(joined);
        self.size += 1;
    }

    pub(crate) fn root(&self) -> Digest {
        let roots = self.roots.iter().copied().rev();
        roots.reduce(|right, left| node_hash(left, right)).unwrap_or_else(|| Digest::of(""))
    }

    /// Whether it is that of the tree with this `size` and `root`.
    pub(crate) fn is_of(&self, size: u64, root: Digest) -> bool {
        self.size == size && self.roots.len() == size.count_ones() as usize && self.root() == root
    }
}

/// The root to which `path` leads from leaf `index` of `size`, if it has the right length.
pub(crate) fn root_by_path(leaf: Digest, index: u64, size: u64, path: &[Digest]) -> Option<Digest> {
    let Some((&sibling, below)) = path.split_last() else {
        return (index == 0 && size == 1).then_some(leaf);
    };
    if size < 2 {
        return None;
    }
    let left = split(size);
    Some(if index < left {
        node_hash(root_by_path(leaf, index, left, below)?, sibling)
    } else {
        node_hash(sibling, root_by_path(leaf, index - left, size - left, below)?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_certificate_transparency_vector() {
        let data: [&[u8]; 8] = [
            b"",
            b"\x00",
            b"\x10",
            b"\x20\x21",
            b"\x30\x31",
            b"\x40\x41\x42\x43",
            b"\x50\x51\x52\x53\x54\x55\x56\x57",
            b"\x60\x61\x62\x63\x64\x65\x66\x67\x68\x69\x6a\x6b\x6c\x6d\x6e\x6f",
        ];
        let tree = Tree::new(8, |at| leaf_hash(data[at]));
        let root = "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328";
        assert_eq!(tree.root(8), root.parse().ok());
        assert_eq!(tree.root(9), None);
    }

    #[test]
    #[cfg(feature = "store")]
    fn a_frontier_has_the_root_of_its_tree_at_every_size() {
        let (tree, mut frontier) =
            (Tree::new(70, |at| leaf_hash(&[at as u8])), Frontier::default());
        for size in 0..=70 {
            assert!(frontier.is_of(size, tree.root(size).unwrap()));
            assert!(
                !frontier.is_of(size + 1, frontier.root()) && !frontier.is_of(size, Digest::ZERO)
            );
            frontier.push(leaf_hash(&[size as u8]));
        }
    }

    #[test]
    fn every_leaf_is_proved_at_every_size_and_no_altered_proof_holds() {
        let leaves: Vec<Digest> = (0..40).map(|byte| leaf_hash(&[byte])).collect();
        let tree = Tree::new(40, |at| leaves[at]);
        for size in 1..=40 {
            let root = Tree::new(size as usize, |at| leaves[at]).root(size);
            assert_eq!(tree.root(size), root);
            for (index, &leaf) in (0..size).zip(&leaves) {
                let path = tree.prove(index, size);
                for claimed in 0..=size {
                    assert_eq!(root_by_path(leaf, claimed, size, &path) == root, claimed == index);
                }
                assert_eq!(root_by_path(leaf, index, size, &[&path[..], &[leaf]].concat()), None);
                for step in 0..path.len() {
                    let mut altered = path.clone();
                    altered[step] = Digest::ZERO;
                    assert_ne!(root_by_path(leaf, index, size, &altered), root);
                    assert_eq!(root_by_path(leaf, index, size, &path[..step]), None);
                }
            }
        }
    }
}
