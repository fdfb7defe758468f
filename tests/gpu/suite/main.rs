//! Tests of the simulator itself. None involves minillc.

mod assembly;
mod calibration;
mod checks;
mod instructions;
