#pragma weak in_a_header
