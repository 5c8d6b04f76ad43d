# Run by cgw_embed: writes the bytes of INPUT to OUTPUT as the C array SYMBOL.
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
file(WRITE ${OUTPUT} "const char ${SYMBOL}[] = {${bytes}0};\n")
