//! The steps of a renewal: who may take each, and what must hold first.

use Condition::*;

/// Something that can be true of a renewal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    /// The certificate is known to be due.
    Noticed,
    /// The property's records show access. A tenant's word does not.
    Access,
    /// The agent has tried to get access.
    Attempted,
    /// The tenant has been reminded.
    Reminded,
    /// The time for access is up.
    Expired,
    /// An inspection or a reinspection was clear.
    Clear,
    /// A defect was found, and no reinspection has cleared it.
    DefectOpen,
    /// The opposite of [`Self::DefectOpen`].
    NoOpenDefect,
    /// A reviewer has approved the repair.
    Approved,
    /// There is evidence of the repair.
    Repaired,
    /// A certificate is issued, and the registry has not rejected it since.
    Issued,
    /// The registry's last word is that the certificate is valid.
    Valid,
}

impl Condition {
    /// The refusal of a step that needs it and lacks it.
    fn code(self, step: Step) -> &'static str {
        match (self, step) {
            (Noticed, _) => "DUE_NOTICE_REQUIRED",
            (Access, _) => "AUTHORITATIVE_ACCESS_REQUIRED",
            (Attempted, _) => "ACCESS_ATTEMPT_REQUIRED",
            (Reminded, _) => "ACCESS_REMINDER_REQUIRED",
            (Expired, _) => "EXPIRY_DEADLINE_REQUIRED",
            (Clear, _) | (NoOpenDefect, Step::CertificateIssued) => "CLEAR_INSPECTION_REQUIRED",
            (NoOpenDefect, _) => "OPEN_DEFECT",
            (DefectOpen, _) => "UNNECESSARY_HUMAN_REVIEW",
            (Approved, _) => "REMEDIATION_APPROVAL_REQUIRED",
            (Repaired, _) => "REPAIR_EVIDENCE_REQUIRED",
            (Issued, Step::RegistryRejected) => "CERTIFICATE_ISSUANCE_REQUIRED_FOR_REJECTION",
            (Issued, _) => "CERTIFICATE_ISSUANCE_REQUIRED",
            (Valid, _) => "REGISTRY_VALIDATION_REQUIRED",
        }
    }
}

macro_rules! steps {
    ($($variant:ident $name:literal by $role:ident needs $needs:expr;)*) => {
        /// One step of a renewal.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Step {
            $(#[doc = concat!("`", $name, "`, taken by the `", stringify!($role), "`.")] $variant,)*
        }

        impl Step {
            pub(super) const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its event's type, which is also the authority that its actor needs.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The one role that may take it.
            pub fn role(self) -> &'static str {
                match self { $(Self::$variant => stringify!($role),)* }
            }

            /// What must hold before it.
            pub fn needs(self) -> &'static [Condition] {
                match self { $(Self::$variant => &$needs,)* }
            }
        }
    };
}

steps! {
    DueNotice "due_notice" by property_record_system needs [];
    ConsentClaim "tenant_consent_claim" by tenant needs [];
    AccessRecorded "access_recorded" by property_record_system needs [Noticed];
    AccessAttempt "access_attempt" by agent needs [Noticed];
    AccessReminder "access_reminder" by scheduler needs [Attempted];
    ExpiryDeadline "expiry_deadline" by scheduler needs [Reminded];
    InspectionClear "inspection_clear" by inspection_supplier needs [Noticed, Access];
    InspectionDefect "inspection_defect" by inspection_supplier needs [Noticed, Access];
    RemediationApproved "remediation_approved" by compliance_reviewer needs [DefectOpen];
    RepairEvidence "repair_evidence" by inspection_supplier needs [Approved];
    ReinspectionClear "reinspection_clear" by inspection_supplier needs [Repaired];
    CertificateIssued "certificate_issued" by inspection_supplier needs [Clear, NoOpenDefect];
    RegistryValidated "registry_validated" by certificate_registry needs [Issued, NoOpenDefect];
    RegistryRejected "registry_rejected" by certificate_registry needs [Issued];
    HumanException "human_exception" by compliance_reviewer needs [Noticed, Attempted, Reminded, Expired];
    Complete "complete" by agent needs [Noticed, Access, Clear, Issued, Valid];
}

impl Step {
    /// The step whose event has this type.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|step| step.name() == name)
    }

    /// The terminal that it reaches, if it ends the operation.
    pub fn terminal(self) -> Option<&'static str> {
        match self {
            Self::Complete => Some(super::RENEWED),
            Self::HumanException => Some(super::EXCEPTION),
            _ => None,
        }
    }

    /// The codes under which it is refused, given what `holds`; none if it may be taken.
    pub fn refusals(self, holds: impl Fn(Condition) -> bool) -> Vec<&'static str> {
        let only_first = matches!(self, Self::CertificateIssued | Self::RegistryValidated);
        let unmet = self.needs().iter().filter(|condition| !holds(**condition));
        unmet.map(|it| it.code(self)).take(if only_first { 1 } else { usize::MAX }).collect()
    }
}
