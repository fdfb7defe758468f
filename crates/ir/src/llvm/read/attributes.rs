//! Reading attributes. Each is honoured, known to be only a hint, or refused.

use super::Reader;
use crate::llvm::{Attributes, Convention, FramePointer, FunctionFlags, Input, Passing, PassingFlags};
use crate::{Align, Result, fail, refuse};

impl<'a> Reader<'a, '_> {
    /// The attributes of a parameter, an argument or a result.
    #[inline]
    pub fn passing(&mut self) -> Result<Passing> {
        self.cursor.eat_word("noundef");
        if matches!(self.cursor.peek(), b'a'..=b'z' | b'"') { self.more_passing() } else { Ok(Passing::default()) }
    }

    fn more_passing(&mut self) -> Result<Passing> {
        let (mut passing, mut stated_align) = (Passing::default(), None);
        loop {
            let (loc, word) = (self.cursor.loc(), self.cursor.peek_word());
            passing.flags |= match word {
                b"zeroext" => PassingFlags::ZERO_EXTEND,
                b"signext" => PassingFlags::SIGN_EXTEND,
                b"inreg" => PassingFlags::IN_REG,
                b"sret" => PassingFlags::STRUCT_RETURN,
                b"byval" => PassingFlags::BY_VALUE,
                b"nest" => PassingFlags::NEST,
                b"byref" => PassingFlags::BY_REFERENCE,
                b"noundef"
                | b"nonnull"
                | b"align"
                | b"alignstack"
                | b"captures"
                | b"readonly"
                | b"readnone"
                | b"writeonly"
                | b"dereferenceable"
                | b"dereferenceable_or_null"
                | b"range"
                | b"noalias"
                | b"nocapture"
                | b"nofree"
                | b"returned"
                | b"immarg"
                | b"initializes"
                | b"nofpclass"
                | b"allocalign"
                | b"allocptr"
                | b"writable"
                | b"dead_on_unwind"
                | b"dead_on_return"
                | b"elementtype"
                | b"noext" => PassingFlags::empty(),
                b"inalloca" | b"preallocated" | b"swiftself" | b"swifterror" | b"swiftasync" => {
                    refuse!(loc, "the attribute `{}`", word.escape_ascii())
                }
                [] if self.cursor.peek() == b'"' => {
                    self.string_attribute()?;
                    continue;
                }
                _ => break,
            };
            self.cursor.advance(word.len());
            let bracketed = matches!(word, b"align" | b"alignstack" | b"byval" | b"byref" | b"elementtype")
                && self.cursor.eat(b'(');
            match word {
                b"align" => stated_align = Some(self.alignment()?),
                b"alignstack" => passing.align = self.alignment()?,
                b"byval" | b"byref" => {
                    let layout = self.sized_type()?.1;
                    let Ok(bytes) = i32::try_from(layout.size) else { fail!(loc, "an argument cannot exceed 2 GB") };
                    (passing.bytes, passing.align) = (bytes as u32, layout.align);
                }
                b"elementtype" => {
                    let ty = self.ty()?;
                    passing.bytes = self.types().size(ty).min(i32::MAX as u64) as u32;
                }
                _ if self.cursor.peek() == b'(' => self.cursor.skip_token()?,
                _ => {}
            }
            if bracketed {
                self.cursor.expect(b')')?;
            }
        }
        passing.pointee_align = stated_align.unwrap_or_default();
        if passing.flags.contains(PassingFlags::BY_VALUE) {
            passing.align = stated_align.unwrap_or(passing.align).max(Align::BYTE);
        } else if passing.flags.contains(PassingFlags::BY_REFERENCE) {
            passing.pointee_align = stated_align.unwrap_or(std::mem::take(&mut passing.align));
        }
        Ok(passing)
    }

    fn string_attribute(&mut self) -> Result<(&'a [u8], &'a [u8])> {
        Ok((self.cursor.raw_string()?, if self.cursor.eat(b'=') { self.cursor.raw_string()? } else { b"" }))
    }

    /// Takes an optional calling convention.
    #[inline]
    pub(crate) fn calling_convention(&mut self) -> Result<Convention> {
        if !matches!(self.cursor.peek(), b'a'..=b'h' | b'm' | b'r'..=b'z') && !self.cursor.rest().starts_with(b"pr") {
            return Ok(Convention::C);
        }
        let convention = match self.cursor.peek_word() {
            b"fastcc" | b"ccc" | b"coldcc" | b"arm_aapcs_vfpcc" => Convention::C,
            b"arm_aapcscc" => Convention::SoftFloat,
            b"amdgpu_kernel" => Convention::Kernel,
            b"amdgpu_ps" => Convention::PixelShader,
            word if word.ends_with(b"cc") || word.ends_with(b"_pcs") || word.starts_with(b"amdgpu_") => {
                refuse!(self.cursor.loc(), "the calling convention `{}`", word.escape_ascii())
            }
            _ => return Ok(Convention::C),
        };
        self.cursor.word();
        Ok(convention)
    }

    /// Takes the attributes of a function or a call, up to the first thing that is not one.
    #[inline]
    pub fn attributes(&mut self, attributes: &mut Attributes<'a>) -> Result<()> {
        loop {
            let loc = self.cursor.loc();
            match self.cursor.peek() {
                b'#' if self.cursor.peek_at(1).is_ascii_digit() => {
                    self.cursor.advance(1);
                    // LLVM takes a group that is never defined as empty, and files cut down by hand rely on that.
                    if let Some(group) = self.module.attribute_groups.get(&self.cursor.number()?) {
                        attributes.merge(group);
                    }
                }
                b'"' if !self.cursor.at_label() => {
                    let (key, value) = self.string_attribute()?;
                    if apply_string(attributes, key, value).is_none() {
                        fail!(loc, "`{}` is not a value of `{}`", value.escape_ascii(), key.escape_ascii());
                    }
                }
                b'a'..=b'z' => {
                    let word = self.cursor.peek_word();
                    if self.cursor.peek_at(word.len()) == b':' || !apply_word(attributes, word) {
                        return Ok(());
                    }
                    self.cursor.advance(word.len());
                    if self.cursor.peek() == b'(' || self.cursor.eat(b'=') {
                        self.cursor.skip_token()?;
                    }
                }
                _ => return Ok(()),
            }
        }
    }
}

/// Returns whether `word` is an attribute.
fn apply_word<'a>(attributes: &mut Attributes<'a>, word: &'a [u8]) -> bool {
    attributes.flags |= match word {
        b"noreturn" => FunctionFlags::NO_RETURN,
        b"nounwind" => FunctionFlags::NO_UNWIND,
        b"cold" => FunctionFlags::COLD,
        b"returns_twice" => FunctionFlags::RETURNS_TWICE,
        b"uwtable" => FunctionFlags::UNWIND_TABLE,
        b"optsize" | b"minsize" => FunctionFlags::OPTIMIZE_SIZE,
        b"noimplicitfloat" => FunctionFlags::NO_IMPLICIT_FLOAT,
        b"nomerge" => FunctionFlags::NO_MERGE,
        b"ssp" => FunctionFlags::PROTECT_STACK,
        b"sspstrong" => FunctionFlags::PROTECT_STACK_STRONG,
        b"sspreq" => FunctionFlags::PROTECT_STACK_ALWAYS,
        b"naked"
        | b"safestack"
        | b"shadowcallstack"
        | b"speculative_load_hardening"
        | b"alignstack"
        | b"strictfp"
        | b"sanitize_memtag"
        | b"fn_ret_thunk_extern"
        | b"presplitcoroutine"
        | b"hybrid_patchable" => {
            attributes.refused = Some(word);
            FunctionFlags::empty()
        }
        b"allockind"
        | b"allocsize"
        | b"alwaysinline"
        | b"argmemonly"
        | b"builtin"
        | b"convergent"
        | b"hot"
        | b"disable_sanitizer_instrumentation"
        | b"inaccessiblememonly"
        | b"inaccessiblemem_or_argmemonly"
        | b"inlinehint"
        | b"jumptable"
        | b"memory"
        | b"mustprogress"
        | b"nobuiltin"
        | b"nocallback"
        | b"nocf_check"
        | b"nocreateundeforpoison"
        | b"nodivergencesource"
        | b"noduplicate"
        | b"nofree"
        | b"noinline"
        | b"nonlazybind"
        | b"nooutline"
        | b"noprofile"
        | b"norecurse"
        | b"noredzone"
        | b"nosanitize_bounds"
        | b"nosanitize_coverage"
        | b"nosync"
        | b"null_pointer_is_valid"
        | b"optdebug"
        | b"optforfuzzing"
        | b"optnone"
        | b"readnone"
        | b"readonly"
        | b"sanitize_address"
        | b"sanitize_alloc_token"
        | b"sanitize_numerical_stability"
        | b"sanitize_realtime"
        | b"sanitize_realtime_blocking"
        | b"sanitize_hwaddress"
        | b"sanitize_memory"
        | b"sanitize_thread"
        | b"sanitize_type"
        | b"skipprofile"
        | b"speculatable"
        | b"vscale_range"
        | b"willreturn"
        | b"writeonly" => FunctionFlags::empty(),
        _ => return false,
    };
    true
}

/// Fails on a value that the key cannot have. Unknown keys belong to other tools.
fn apply_string<'a>(attributes: &mut Attributes<'a>, key: &'a [u8], value: &'a [u8]) -> Option<()> {
    match (key, value) {
        (b"target-cpu", _) => attributes.cpu = Some(value),
        (b"target-features", _) => attributes.features = Some(value),
        (b"frame-pointer", _) => {
            attributes.frame_pointer = match value {
                b"none" => FramePointer::None,
                b"reserved" => FramePointer::Reserved,
                b"non-leaf-no-reserve" => FramePointer::NonLeaf,
                b"non-leaf" => FramePointer::NonLeafReserved,
                b"all" => FramePointer::All,
                _ => return None,
            }
        }
        (b"amdgpu-flat-work-group-size", _) => {
            let most = std::str::from_utf8(value).ok()?.split_once(',')?.1.trim().parse().ok();
            attributes.launch.max_group_size = most.filter(|most| (1..=1024).contains(most))?;
        }
        _ if let Some(name) = key.strip_prefix(b"amdgpu-no-") => {
            let mut known = Input::ALL.iter().map(|input| input.2).chain(crate::llvm::Launch::SERVICES);
            attributes.launch.unneeded |= known.position(|known| known.as_bytes() == name).map_or(0, |bit| 1 << bit);
        }
        (b"amdgpu-ieee" | b"amdgpu-dx10-clamp", b"false") => attributes.refused = Some(key),
        (_, b"false" | b"none" | b"0") => {}
        (b"uniform-work-group-size", _) => attributes.launch.has_even_groups = true,
        (b"no-jump-tables", _) => attributes.flags |= FunctionFlags::NO_JUMP_TABLES,
        (b"disable-tail-calls", _) => attributes.flags |= FunctionFlags::NO_TAIL_CALLS,
        (b"branch-target-enforcement", _) => attributes.flags |= FunctionFlags::BRANCH_TARGETS,
        (b"sign-return-address", b"non-leaf") => attributes.flags |= FunctionFlags::SIGN_SAVED_RETURN,
        (b"sign-return-address", b"all") => {
            attributes.flags |= FunctionFlags::SIGN_SAVED_RETURN | FunctionFlags::SIGN_EVERY_RETURN
        }
        (b"sign-return-address", _) => return None,
        (b"sign-return-address-key", b"b_key") => attributes.refused = Some(value),
        (
            b"probe-stack"
            | b"split-stack"
            | b"patchable-function"
            | b"patchable-function-entry"
            | b"interrupt"
            | b"patchable-function-prefix"
            | b"zero-call-used-regs"
            | b"use-soft-float"
            | b"fentry-call"
            | b"instrument-function-entry-inlined"
            | b"instrument-function-exit-inlined"
            | b"function-instrument"
            | b"branch-protection-pauth-lr"
            | b"ptrauth-returns"
            | b"ptrauth-calls"
            | b"ptrauth-indirect-gotos"
            | b"xray-instruction-threshold"
            | b"stackrealign"
            | b"cmse_nonsecure_entry"
            | b"bss-section"
            | b"data-section"
            | b"rodata-section"
            | b"relro-section"
            | b"implicit-section-name",
            _,
        ) => attributes.refused = Some(key),
        (b"dontcall-error" | b"trap-func-name" | b"cmse_nonsecure_call", _) => attributes.refused_in_calls = Some(key),
        // The modes and the state of the matrix extension.
        _ if key.starts_with(b"aarch64_") => (attributes.refused, attributes.refused_in_calls) = (Some(key), Some(key)),
        _ => {}
    }
    Some(())
}
