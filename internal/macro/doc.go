// Package macro is the language that config files and submit files share.
//
// A [Reader] turns files into definitions in a [Table]: it joins continuation
// lines, follows conditionals and includes, and hands every other statement to
// its caller. A Table expands $(NAME) and the $FUNCTION() macros late, when a
// value is asked for, and leaves $$(NAME) as it is.
//
// Whatever the input, time and memory stay bounded: loops and runaway growth
// end in an [Error] with file, line and cause. Neither type is safe for
// concurrent use.
package macro
