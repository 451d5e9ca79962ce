//! One suite, in `tests/suite`, that runs against the simulator and against real brokers. Where
//! they differ, the simulator is wrong.
