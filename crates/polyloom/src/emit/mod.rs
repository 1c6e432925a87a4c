//! Verified plans to C: a small tree first, then text, then splicing into the file.
