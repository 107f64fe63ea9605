package joblist

const WindowWanted = windowWanted
