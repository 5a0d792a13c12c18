#pragma once

namespace stint::ledger {

// The name of the file system that SQLite is given: its own, but taking paths as they are. SQLite would resolve each in
// full and refuse one above 512 bytes, whereas a short one through /proc can stand for a folder of any depth.
const char* file_system();

} // namespace stint::ledger
