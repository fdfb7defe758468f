//! Instructions and corners that llc's code for the corpus does not reach, against values worked out from the ISA.

use minillc_gpu_tests::Processor;

use crate::assembly::{BOTH, GFX900, GFX1100, kernels, launch};

/// With `s[12:13]` = 0x8000_0001_0000_f0f0 and SCC set: an instruction, and what it leaves in `s4` and in SCC.
const SCALAR: &[(&str, u32, bool)] = &[
    ("s_add_i32 s4, s13, s13", 2, true),
    ("s_add_i32 s4, -1, 1", 0, false),
    ("s_sub_i32 s4, s13, 2", 0x7fff_ffff, true),
    ("s_subb_u32 s4, 5, 4", 0, false),
    ("s_lshl2_add_u32 s4, s13, 3", 7, true),
    ("s_lshl4_add_u32 s4, s12, 3", 0xf_0f03, false),
    ("s_max_i32 s4, s13, 3", 3, false),
    ("s_absdiff_i32 s4, -2, 5", 7, true),
    ("s_nand_b32 s4, -1, -1", 0, false),
    ("s_nor_b32 s4, s12, s13", 0x7fff_0f0e, true),
    ("s_xnor_b32 s4, s12, 0", 0xffff_0f0f, true),
    ("s_bfe_i64 s[4:5], s[12:13], 0x5001c", 0xffff_fff0, true),
    ("s_bfe_i32 s4, s13, 0x8001c", 0xffff_fff8, true),
    ("s_bfe_u32 s4, s12, 4", 0, false),
    ("s_bfm_b32 s4, 35, 4", 0x70, true),
    ("s_bfm_b64 s[2:3], 4, 30; s_mov_b32 s4, s3", 3, true),
    ("s_bcnt0_i32_b64 s4, s[12:13]", 54, true),
    ("s_ff1_i32_b32 s4, 0", u32::MAX, true),
    ("s_flbit_i32 s4, -16", 28, true),
    ("s_flbit_i32_i64 s4, s[12:13]", 1, true),
    ("s_sext_i32_i8 s4, s12", 0xffff_fff0, true),
    ("s_movk_i32 s4, 0x8000; s_mulk_i32 s4, 0xfffe", 0x1_0000, true),
    ("s_mov_b32 s4, 9; s_cmpk_gt_u32 s12, 0xf0f1; s_cmov_b32 s4, 1", 9, false),
    ("s_cmpk_gt_i32 s12, 0xf0f1; s_cmovk_i32 s4, 7", 7, true),
    ("s_mov_b32 s4, -1; s_bitset0_b32 s4, 33; s_bitcmp1_b64 s[12:13], 33", 0xffff_fffd, false),
    ("s_pack_lh_b32_b16 s4, s12, s13", 0x8000_f0f0, true),
    ("s_pack_hh_b32_b16 s4, s13, s13", 0x8000_8000, true),
    ("s_mov_b32 m0, 1; s_nop 0; s_movrels_b32 s4, s12", 0x8000_0001, true),
    ("s_getreg_b32 s4, hwreg(HW_REG_MODE, 4, 2)", 3, true),
];

/// With `v2` = 0x8001_f0f3, `v3` = 5 and `v4` = -2.5: a body, and what it leaves in `v1` in lane 3.
#[rustfmt::skip]
const VECTOR: &[(&[Processor], &str, u32)] = &[
    (BOTH, "v_bfm_b32 v1, v3, 4", 0x1f0),
    (BOTH, "v_bfe_i32 v1, v2, 28, 8", 0xffff_fff8),
    (BOTH, "v_alignbyte_b32 v1, v3, v2, 3", 0x580),
    (BOTH, "v_mov_b32 v5, 0x0d0c0804; v_perm_b32 v1, v3, v2, v5", 0xff00_ff05),
    (BOTH, "v_med3_u32 v1, v2, 64, v3", 64),
    (BOTH, "v_max3_i32 v1, v2, -1, v3", 5),
    (BOTH, "v_sad_u8 v1, v2, v3, 1", 0x80 + 1 + 0xf0 + 0xee + 1),
    (BOTH, "v_mul_hi_u32_u24 v1, -1, v2", 0x1f0),
    (BOTH, "v_mul_hi_i32_i24 v1, -1, v2", u32::MAX),
    (BOTH, "v_mad_u32_u16 v1, v2, v3, v2", 0x8006_a5b2),
    (BOTH, "v_mbcnt_lo_u32_b32 v1, 5, 10", 12),
    (BOTH, "v_swap_b32 v2, v3; v_mov_b32 v1, v3", 0x8001_f0f3),
    (BOTH, "v_readlane_b32 s4, v0, 9; v_writelane_b32 v1, s4, 3", 36),
    (BOTH, "v_cmp_eq_u32 VCC, v0, v0; v_cndmask_b32_e64 v1, v4, |v4|, VCC", 2.5f32.to_bits()),
    (BOTH, "v_med3_f32 v1, v4, 4.0, -1.0", (-1f32).to_bits()),
    (BOTH, "v_subrev_f32 v1, 1.0, v4", (-3.5f32).to_bits()),
    (BOTH, "v_fract_f32 v1, v4", 0.5f32.to_bits()),
    (BOTH, "v_frexp_mant_f32 v1, v4", (-0.625f32).to_bits()),
    (BOTH, "v_frexp_exp_i32_f32 v1, v3", -146i32 as u32),
    (BOTH, "v_cvt_f64_f32 v[6:7], v4; v_frexp_exp_i32_f64 v1, v[6:7]", 2),
    (BOTH, "v_cvt_u32_f32 v1, v4", 0),
    (BOTH, "v_cvt_i32_f32 v1, 0x7f800000", 0x7fff_ffff),
    (BOTH, "v_exp_f32 v1, -2.0", 0.25f32.to_bits()),
    (BOTH, "v_log_f32 v1, 4.0", 2f32.to_bits()),
    (BOTH, "v_rsq_f32 v1, 4.0", 0.5f32.to_bits()),
    (BOTH, "v_sqrt_f32 v1, v3", 0),
    (BOTH, "v_max_f32 v1, 0x7fc00000, v4", (-2.5f32).to_bits()),
    (BOTH, "v_max_f32 v1, 0x7f800001, v4", 0x7fc0_0001),
    (BOTH, "v_mul_f32_e64 v1, v4, 1.0 mul:2", (-2.5f32).to_bits()),
    (BOTH, "s_setreg_imm32_b32 hwreg(HW_REG_MODE), 0; v_mul_f32_e64 v1, v4, 1.0 div:2", (-1.25f32).to_bits()),
    (BOTH, "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0; v_add_f32 v1, v3, v3", 0),
    (BOTH, "v_mov_b32 v5, 0x3c004000; v_pk_mul_f16 v1, v5, v5 neg_lo:[1,0]", 0x3c00_c400),
    (BOTH, "v_mov_b32 v5, 0; ds_write_b32 v5, v3; s_waitcnt lgkmcnt(0); ds_inc_rtn_u32 v1, v5, v3; s_waitcnt lgkmcnt(0)", 2),
    (BOTH, "v_mov_b32 v5, 0; ds_write2_b32 v5, v2, v3 offset0:1 offset1:2; ds_read_i8 v1, v5 offset:7; s_waitcnt lgkmcnt(0)", 0xffff_ff80),
    (BOTH, "s_mov_b32 s4, 8; s_load_dword s5, s[10:11], s4 offset:4; s_waitcnt lgkmcnt(0); v_mov_b32 v1, s5", 103),
    (GFX900, "v_mad_f32 v1, v3, 1.0, v3", 0),
    (GFX900, "v_mov_b32 v1, -1; v_add_u16 v1, v2, v3", 0xf0f8),
    (GFX900, "v_mov_b32 v1, -1; v_mad_u16 v1, v3, v3, 1", 0xffff_001a),
    (GFX900, "v_add_i32 v1, v2, v2 clamp", 0x8000_0000),
    (GFX900, "v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_0", 0xffff_f300),
    (GFX900, "v_cmpx_gt_u32 vcc, 16, v0; v_mov_b32 v1, vcc_lo", 15),
    (GFX900, "s_mov_b64 exec, 12; s_orn2_saveexec_b64 s[4:5], 8; v_mov_b32 v1, exec_lo", 0xffff_fffb),
    (GFX1100, "s_mov_b32 exec_lo, 6; s_and_not0_saveexec_b32 s4, 2; s_mov_b32 s5, exec_lo; s_mov_b32 exec_lo, -1; v_lshl_or_b32 v1, s4, 8, s5", 0x604),
    (GFX1100, "s_mov_b32 vcc_lo, 7; v_cmpx_gt_u32 16, v0; v_mov_b32 v1, vcc_lo", 7),
    (GFX1100, "v_mov_b32 v1, 1; v_dual_mov_b32 v2, v1 :: v_dual_mov_b32 v1, v2", 0x8001_f0f3),
    (GFX1100, "v_minmax_u32 v1, v2, 9, v3", 9),
    (GFX1100, "s_denorm_mode 0; v_add_f32 v1, v3, v3", 0),
];

fn expect(processor: Processor, rows: &[(String, u32)]) {
    let object = kernels(processor, rows.iter().map(|row| row.0.as_str()));
    let wrong = rows.iter().enumerate().filter_map(|(index, (body, expected))| {
        let found = launch(index).run(&object).map(|out| out[3]).map_err(|fault| fault.to_string());
        (found != Ok(*expected)).then(|| format!("{body}: {found:x?}, not {expected:x}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0], "{processor}");
}

#[test]
fn scalar() {
    let start = "s_mov_b32 s12, 0xf0f0; s_mov_b32 s13, 0x80000001; s_cmp_eq_u32 0, 0";
    let rows = SCALAR.iter().flat_map(|&(body, value, scc)| {
        [("", value), ("s_cselect_b32 s4, 1, 0", scc.into())]
            .map(|(then, expected)| (format!("{start}; {body}; {then}; v_mov_b32 v1, s4"), expected))
    });
    let rows: Vec<_> = rows.collect();
    Processor::ALL.into_iter().for_each(|processor| expect(processor, &rows));
}

#[test]
fn vector() {
    let start = "v_mov_b32 v2, 0x8001f0f3; v_mov_b32 v3, 5; v_mov_b32 v4, -2.5";
    for (processor, vcc) in [(Processor::Gfx900, "vcc"), (Processor::Gfx1100, "vcc_lo")] {
        let rows = VECTOR.iter().filter(|row| row.0.contains(&processor));
        expect(
            processor,
            &rows.map(|row| (format!("{start}; {}", row.1.replace("VCC", vcc)), row.2)).collect::<Vec<_>>(),
        );
    }
}
