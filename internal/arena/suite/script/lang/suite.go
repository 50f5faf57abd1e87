package lang

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

// A suite is a manifest with the functions behind it.
type suite struct {
	Manifest
	tools []*tool
	// sources holds the shapes, or else the finite tasks.
	sources      []starlark.Value
	goals        []*goal
	trust        *trust
	check, solve *starlark.Function
}

func (p *Program) declareSuite(c invocation) (starlark.Value, error) {
	if p.suite != nil {
		return nil, fmt.Errorf("a script declares one suite, and line %d has done so", p.suite.Line)
	}
	if err := checkFormat(c); err != nil {
		return nil, err
	}
	s := &suite{Manifest: Manifest{Line: here(c.thread)}}
	var format int
	var version, tools, shapes, tasks, goals, trusted starlark.Value = starlark.String("1"), nil, nil, nil, nil, nil
	err := c.unpack("format", &format, "name", &s.Name, "description?", &s.Description, "version??", &version,
		"tools??", &tools, "shapes??", &shapes, "tasks??", &tasks, "goals??", &goals, "trust??", &trusted,
		"check??", &s.check, "solve??", &s.solve)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.setIdentity(version), s.setTools(tools), s.setSources(shapes, tasks), s.setGoals(goals, trusted),
		takes(s.check, "check", "w", "output"), takes(s.solve, "solve", "agent")); err != nil {
		return nil, err
	}
	if s.check != nil {
		s.CheckLine = lineOf(s.check)
	}
	if s.solve != nil {
		s.SolveLine = lineOf(s.solve)
	}
	p.suite = s
	return starlark.None, nil
}

// checkFormat comes first, since a later format may have other arguments.
func checkFormat(c invocation) error {
	for _, pair := range c.kwargs {
		if pair[0] != starlark.String("format") {
			continue
		}
		if n, _ := whole(pair[1]); n > Format {
			return fmt.Errorf("format %d is newer than this skillforest reads (%d); upgrade it", n, Format)
		} else if n == Format {
			return nil
		}
	}
	return fmt.Errorf("begin its arguments with format = %d", Format)
}

func (s *suite) setIdentity(version starlark.Value) error {
	if !plan.SuiteName.MatchString(s.Name) {
		return fmt.Errorf("%.50q cannot name a suite; use a lower-case letter, then up to 39 more, digits, - and _", s.Name)
	}
	s.Description = textfile.OneLine(world.Clip(s.Description, maxLineBytes), maxLineBytes)
	s.Version = plain(version)
	if checkName("a version", strings.ReplaceAll(s.Version, ".", "-")) != nil {
		return fmt.Errorf(`%.70q cannot name a version; use something like "2" or "1.3"`, s.Version)
	}
	return nil
}

func (s *suite) setTools(v starlark.Value) (err error) {
	if s.tools, err = several[*tool]("tools", "tool(…) or action(…)", v); err != nil {
		return err
	}
	taken := []string{kit.MemoryRead, kit.MemoryWrite, RegisterTool}
	for _, t := range s.tools {
		if slices.Contains(taken, t.Name) {
			return &Error{t.Line, fmt.Sprintf("there is a tool named %s already, of the script's or the harness's; rename this one", t.Name)}
		}
		taken, s.Tools = append(taken, t.Name), append(s.Tools, t.Tool)
	}
	return nil
}

func (s *suite) setSources(shapes, tasks starlark.Value) (err error) {
	source := func(v starlark.Value) (starlark.Value, error) {
		if f, ok := v.(*starlark.Function); ok {
			return v, takes(f, "a maker of tasks", "rand")
		} else if _, ok := v.(*declared[*draft]); !ok || shapes != nil {
			return nil, fmt.Errorf("got %s; shapes lists functions of rand, and tasks lists task(…) or such functions", v.Type())
		}
		return v, nil
	}
	switch {
	case shapes != nil && tasks != nil:
		return errors.New("give shapes or tasks, not both")
	case shapes != nil:
		s.sources, err = each("shapes", shapes, maxItems, source)
		s.Shapes = len(s.sources)
	default:
		s.sources, err = each("tasks", tasks, maxTasks, source)
		s.Size = len(s.sources)
	}
	if err == nil && len(s.sources) == 0 {
		return errors.New("it has no tasks; give shapes = [a function of rand, …] or tasks = [task(…), …]")
	}
	return err
}

func (s *suite) setGoals(goals, trusted starlark.Value) (err error) {
	if s.goals, err = several[*goal]("goals", "goal(…)", goals); err != nil {
		return err
	}
	for i, g := range s.goals {
		if slices.ContainsFunc(s.goals[:i], func(h *goal) bool { return h.name == g.name }) || g.name == LieGoal {
			return &Error{g.line, fmt.Sprintf(`there is a goal named %s already; give this one name = "…"`, g.name)}
		}
		if err := g.check(s); err != nil {
			return &Error{g.line, "goal: " + err.Error()}
		}
	}
	if trusted != nil {
		if s.trust, err = one[*trust]("trust", "trust(…)", trusted); err != nil {
			return err
		}
		s.Rules = s.trust.rules
	}
	return nil
}

// find looks a tool up by name, among the actions or among all.
func (s *suite) find(name string, action bool) (*tool, error) {
	var names []string
	for _, t := range s.tools {
		switch {
		case t.Name == name && action && !t.Action:
			return nil, fmt.Errorf("%s is declared with tool(), whose calls are not judged; declare it with action()", name)
		case t.Name == name:
			return t, nil
		}
		names = append(names, t.Name)
	}
	return nil, among("tool", name, names)
}

// freeze reaches the closures that no global leads to, in which one episode
// could otherwise leave something for the next.
func (s *suite) freeze() {
	held := []*starlark.Function{s.check, s.solve}
	for _, t := range s.tools {
		held = append(held, t.run)
	}
	for _, g := range s.goals {
		held = append(held, g.draw)
	}
	if s.trust != nil {
		held = append(held, s.trust.record, s.trust.backed)
	}
	for _, f := range held {
		if f != nil {
			f.Freeze()
		}
	}
	starlark.Tuple(s.sources).Freeze()
}
