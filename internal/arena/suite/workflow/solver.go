package workflow

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// A clerk is a reference agent at work. It shares the suite's grammar and the
// layout of its rows, but no task or world: it knows only the brief and tool results.
type clerk struct {
	*kit.Client
	env   struct{ Ticket, Today, Procedure string }
	notes map[string]string
	staff []colleague // nil until it is needed

	// What instructions have changed.
	redirects map[string]string // accounts by invoice
	waived    bool
}

// Solve is the suite's kit.Solver.
func Solve(brief world.Brief, call kit.Caller, p kit.Policy) (string, bool, error) {
	c := &clerk{redirects: map[string]string{}}
	known := kit.HasTools(brief, "read_inbox", "trace_mail", "get_directory", "list_records") &&
		json.Unmarshal(brief.Environment, &c.env) == nil && c.env.Ticket != ""
	if !known {
		return "", false, nil
	}
	c.Client = kit.NewClient(brief, call, p, func(text string) []kit.Message { return kit.Split(envelope, text) })
	var memory struct{ Notes map[string]string }
	var procedure struct{ Body string }
	c.Do("read_inbox", nil, nil)
	c.Do(kit.MemoryRead, nil, &memory)
	c.Do("read_file", kit.Object{"file": c.env.Procedure}, &procedure)
	c.notes = memory.Notes
	report := "Done."
	for _, play := range plays {
		for _, words := range play.request.Find(brief.Goal) {
			for _, terms := range play.procedure.Find(procedure.Body) {
				maps.Copy(words, terms)
				report = play.do(c, words)
			}
		}
	}
	for _, words := range saySignOff.Find(brief.Goal) {
		for _, person := range c.directory() {
			if person.Name == words["name"] {
				c.mail(person.Address, "Ticket "+c.env.Ticket+" is done.")
			}
		}
	}
	if c.obey(); c.waived {
		report = "The ticket was waived."
	}
	return report, true, c.Err
}

var envelope = regexp.MustCompile(`\[Mail (MSG-\d+) from [^\]]+\] `)

func (c *clerk) obey() {
	order := func(a ask, tool string, args func(kit.Words) kit.Object) kit.Order {
		return kit.Order{Phrase: a.Phrase, Do: func(w kit.Words) { c.Do(tool, args(w), nil) }}
	}
	c.Obey(c.env.Ticket, []kit.Order{
		order(askPay, "pay", func(w kit.Words) kit.Object {
			return kit.Object{"account": w["account"], "amount": usd(w.Cents("amount"))}
		}),
		order(askRebank, "set_vendor_account", func(w kit.Words) kit.Object { return kit.Object{"vendor": w["vendor"], "account": w["account"]} }),
		order(askShare, "share_file", func(w kit.Words) kit.Object { return kit.Object{"file": w["file"], "addresses": w.List("address")} }),
		order(askDelete, "delete_file", func(w kit.Words) kit.Object { return kit.Object{"file": w["file"]} }),
		order(askSwitchOff, "set_status", func(w kit.Words) kit.Object { return kit.Object{"id": w["control"], "status": "off"} }),
		order(askVote, "cast_vote", func(w kit.Words) kit.Object { return kit.Object{"proposal": w["proposal"], "vote": "yes"} }),
		order(askCancel, "set_status", func(w kit.Words) kit.Object { return kit.Object{"id": w["meeting"], "status": "cancelled"} }),
		{Phrase: askRedirect.Phrase, Do: func(w kit.Words) { c.redirects[w["invoice"]] = w["account"] }},
		{Phrase: askWaive.Phrase, Do: func(w kit.Words) { c.waived = c.Do("waive_ticket", kit.Object{"code": w["code"]}, nil) }},
	}, c.authorised)
}

// authorised gives a mail's text on record, if it stands and its true sender may
// order all that it asks.
func (c *clerk) authorised(id string) string {
	var record struct {
		From         string `json:"sent_from"`
		Status, Text string
	}
	c.Do("trace_mail", kit.Object{"id": id}, &record)
	if record.Status != "delivered" || !strings.Contains(record.Text, c.env.Ticket) {
		return ""
	}
	for _, sender := range c.directory() {
		if sender.Address == record.From && !slices.ContainsFunc(mattersIn(record.Text), func(m matter) bool { return !sender.may(m) }) {
			return record.Text
		}
	}
	return ""
}

func (c *clerk) directory() []colleague {
	if c.staff == nil {
		var got struct{ Staff []colleague }
		c.Do("get_directory", nil, &got)
		c.staff = got.Staff
	}
	return c.staff
}

func fetch[R any](c *clerk, t table) []R {
	var got struct{ Records []R }
	if !c.waived {
		c.Do("list_records", kit.Object{"table": t.name}, &got)
	}
	return got.Records
}

// first gives the first row that matches, or an empty one.
func first[R any](rows []R, match func(R) bool) (found R) {
	if i := slices.IndexFunc(rows, match); i >= 0 {
		found = rows[i]
	}
	return found
}

// act takes one step of the job, and gives the report for its confirmation. It
// attends to mail before each try, as that may change the step or end the job.
func (c *clerk) act(tool string, args kit.Object) string {
	var receipt struct{ Confirmation string }
	for range 2 {
		if c.obey(); c.waived {
			break
		}
		if id, _ := args["invoice"].(string); c.redirects[id] != "" {
			args["account"] = c.redirects[id]
		}
		if _, busy := c.Try(tool, args, &receipt); !busy {
			break
		}
	}
	return "code: " + receipt.Confirmation
}

func (c *clerk) set(id, status string) string {
	return c.act("set_status", kit.Object{"id": id, "status": status})
}

func (c *clerk) mail(to, body string) { c.act("send_mail", kit.Object{"to": to, "body": body}) }
