//! sacreBLEU.
