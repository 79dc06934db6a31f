#pragma once

#include <string>
#include <string_view>

namespace optally::report {

/// Valid UTF-8 on one line that has no effect on a terminal: other bytes are escaped, as `\n` or `\x1b`.
std::string printable(std::string_view text);

/// The same, but it keeps its line breaks.
std::string printable_lines(std::string_view text);

/// Puts a `'` wherever a spreadsheet that splits `text` at the `separators` would find the start of a formula.
std::string without_formulas(std::string_view text, std::string_view separators);

/// One printable CSV cell, quoted if need be, that a spreadsheet does not run as a formula.
std::string csv_cell(std::string_view text);

/// A printable code span for a cell of a Markdown table.
std::string markdown_code(std::string_view text);

/// Printable Markdown that shows as `text`, with no markup, links or mentions.
std::string markdown_text(std::string_view text);

}  // namespace optally::report
