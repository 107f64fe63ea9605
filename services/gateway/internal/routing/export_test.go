package routing

const (
	LargeBodies = largeBodies
	SmallBody   = smallBody
)
