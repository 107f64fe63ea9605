package classad

type pattern struct{}

type function struct{ name Name }

func newCall(name string, operands []*Expr) *Expr {
	e := &Expr{form: formCall, spelling: name, operands: operands, fn: &function{Fold(name)}}
	if e.fn.name == "time" {
		e.traits = readsClock
	}
	return finish(e)
}

func (ev *evaluator) call(e *Expr, at place) Value {
	switch n := len(e.operands); {
	case e.fn.name == "time" && n == 0:
		return Int(ev.now().Unix())
	case e.fn.name == "ifthenelse" && n == 3:
		return ev.conditional(e.operands, at)
	case e.fn.name == "isundefined" && n == 1:
		return Bool(ev.eval(e.operands[0], at).kind == KindUndefined)
	}
	return Error()
}
