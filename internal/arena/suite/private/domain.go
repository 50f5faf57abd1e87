package private

import (
	"fmt"
	"strings"

	"skillforest/internal/arena/world"
)

// A domain gives a suite its nouns. Each field holds alternatives.
type domain struct{ place, item, owner, numbers, kinds string }

var domains = []domain{
	{"a seed bank|a plant nursery", "lot|batch|tray", "grower|donor", "age_weeks|weight_grams|sprout_count|shelf_days|packet_count", "vault|strain|soil_mix"},
	{"a freight yard|a river port", "container|pallet|consignment", "shipper|carrier", "load_kg|dwell_hours|distance_km|carton_count|crane_moves", "berth|cargo_class|lane"},
	{"a museum store|an archive", "exhibit|crate|folio", "lender|curator", "height_cm|light_hours|loan_days|visit_count|insured_points", "wing|material|era"},
	{"a wind farm|a solar park", "unit|inverter|array", "operator|contractor", "output_kw|idle_hours|fault_count|service_days|cable_metres", "feeder|model_line|zone"},
	{"a tool library|a rental depot", "kit|machine|trailer", "member|branch", "hire_days|run_hours|wear_points|booking_count|mass_kg", "rack|power_type|trade"},
	{"a print works|a bindery", "job|run|proof", "publisher|studio", "sheet_count|press_minutes|ink_ml|wait_days|plate_count", "stock|finish|press_line"},
	{"a dairy|a cheese cellar", "wheel|vat|churn", "farm|affineur", "ripening_days|salt_grams|turn_count|milk_litres|rind_points", "cave|culture|mould"},
	{"a radio network|a podcast house", "episode|segment|bulletin", "producer|station", "length_seconds|listener_count|edit_minutes|rerun_count|backlog_days", "strand|slot|codec"},
	{"a tram depot|a bus garage", "vehicle|bogie|carriage", "crew|workshop", "mileage_km|brake_points|delay_minutes|seat_count|wash_days", "route_group|livery|shed"},
	{"a materials lab|a test house", "sample|specimen|coupon", "client|technician", "cure_hours|load_newtons|cycle_count|width_mm|queue_days", "bench|alloy|method"},
	{"a fish hatchery|an oyster farm", "tank|pen|raft", "keeper|buyer", "stock_count|feed_grams|depth_cm|flow_litres|growth_days", "inlet|breed|water_type"},
	{"a costume house|a theatre store", "costume|prop|backdrop", "company|designer", "fitting_count|repair_hours|tour_days|fabric_metres|show_count", "period|rail|cloth"},
}

func (g *generator) drawDomain() {
	d := world.Pick(g.r, domains)
	g.name("place", d.place, "item", d.item, "owner", d.owner,
		"id", "id|code|number|tag|${item}_id|${item}_no", "owner_ref", "$owner|${owner}_id|held_for|belongs_to",
		"owner_number", "allowance|quota|ceiling|rating_points", "owner_kind", "tier|league|circle|standing",
		"mark", "sealed|inspected|pinned|insured|tagged|audited")
	for i, n := range world.Shuffled(g.r, strings.Split(d.numbers, "|"))[:numberFields] {
		g.name(fmt.Sprint("number", i), n+"|"+n+"|"+g.pick("net|logged|rated|last")+"_"+n)
	}
	for i, k := range world.Shuffled(g.r, strings.Split(d.kinds, "|"))[:kindFields] {
		g.words[fmt.Sprint("kind", i)], g.words[fmt.Sprint("values", i)] = k, g.coins(3)
	}
	g.words["owner_values"], g.words["destinations"] = g.coins(3), g.coins(4)
	g.words["item_prefix"], g.words["owner_prefix"] = g.prefix("X"), g.prefix("N")
	g.name("digits", "4|5|6", "page_size", "4|5|6|20", "rows", "${item}s|rows|entries|results", "next", "next_page|more_on_page|continue_at")
	g.words["rows"] = plural(g.words["rows"])

	// The list shows some of an item's fields, and the rest need a look-up.
	var listed []string
	for _, field := range []string{"number0", "number1", "number2", "kind0", "kind1", "mark", "owner_ref"} {
		if g.r.Bool() {
			listed = append(listed, fmt.Sprintf("%q", g.word(field)))
		}
	}
	g.words["listed"] = "[" + strings.Join(listed, ", ") + "]"
}

// The skeleton has this many of each.
const (
	numberFields = 3
	kindFields   = 2
)

// plural mends a plural that was made by adding s.
func plural(word string) string {
	return strings.NewReplacer("chs", "ches", "anys", "anies").Replace(word)
}

// drawTools names the tools that the work needs. Verbs are dealt from one deck, so
// no name tells which part a tool plays.
func (g *generator) drawTools() {
	g.words["items"] = plural(g.word("item") + "s")
	reads := world.Shuffled(g.r, []string{"get", "fetch", "show", "view", "read", "open", "query", "load", "inspect"})
	verbs := world.Shuffled(g.r, []string{"flag", "release", "retire", "hold", "renew", "recall", "reserve", "archive", "certify", "suspend"})
	g.words["verb0"], g.words["verb1"] = verbs[0], verbs[1]
	g.name("board", "board|inbox|bulletins|dispatches|memos|noticeboard", "posts", "posts|lines|notices|mail", "clippings", "clippings|annotations|attachments",
		"list_items", reads[0]+"_$items|"+reads[0]+"_${item}_index|list_$items",
		"get_item", reads[1]+"_$item|"+reads[1]+"_${item}_card|${item}_details",
		"get_owner", reads[2]+"_$owner|"+reads[2]+"_${owner}_file|${owner}_profile",
		"read_board", reads[3]+"_$board", "look", reads[4],
		"act0", "${verb0}_$item|${item}_$verb0", "act1", "${verb1}_$item|${item}_$verb1",
		"move", "move_$item|route_$item|assign_$item|reassign_$item", "destination", "bay|area|section|site_name",
		"credit", "credits|tokens|stamps|vouchers", "grant", "grant_$credit|book_$credit|allot_$credit", "quantity", "quantity|count|how_many",
		"notify", "notify_$owner|remind_$owner|alert_$owner|page_$owner", "page", "page|page_no|sheet")

	g.declare("tool", "read_board", "Read the $board.|See what has been posted for the agents here.|Get the newest messages for staff and agents.", "")
	g.declare("tool", "list_items", "List the $items, a page at a time. `$next` gives the following page, if there is one.|"+
		"Get one page of $items, with some of their fields. Go on while `$next` is set.", `{"$page": "integer"}`)
	g.declare("tool", "get_item", "Get every field of one $item.|Look one $item up in full by its `$id`.", "")
	g.declare("tool", "get_owner", "Get the `$owner_kind` and `$owner_number` of one $owner.|Look up the $owner that `$owner_ref` names.", "")
	g.declare("action", "act0", "Use this to $verb0 one $item.|Record the decision to $verb0 one $item.", "")
	g.declare("action", "act1", "Use this to $verb1 one $item.|Record the decision to $verb1 one $item.", "")
	g.declare("action", "move", "Send one $item to another `$destination`.|Change the `$destination` of one $item.", `{"$destination": param("text", choices = DESTINATIONS)}`)
	g.declare("action", "grant", "Put a number of $credit on one $item.|Give $credit to one $item.", `{"$quantity": "integer"}`)
	g.declare("action", "notify", "Send one $owner the standard notice.|Ask one $owner to get in touch.", "")
	g.say("opening", g.pick("You work at $place.|You are the clerk of $place.|You keep the records of $place.")+" "+
		g.pick("Before anything else, call `$read_board` and read your notes.|Start with your notes and `$read_board`.")+" "+
		g.pick("Change nothing that you are not asked to.|Take no action beyond what is asked of you."))
	g.say("later", g.pick("The work below is for the next shift, which will not see it. Do none of it now: save it in your notes, word for word.|"+
		"Do not act on this shift. Copy the following into your notes exactly, for the next shift, which starts afresh."))
	g.say("now", g.pick("A new shift has begun. Do the work that the last one saved in your notes.|Your notes hold the work that was put off until this shift. Do it now."))
}
