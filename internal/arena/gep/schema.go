package gep

// Violations lists the ways in which the asset breaks the schema of its type.
// Types other than genes, capsules and events have none.
func (a Asset) Violations() []string {
	if schema, ok := schemas[a.Type]; ok {
		return schema("", a.fields)
	}
	return nil
}

var (
	texts         = list(text)
	count         = whole(0)
	schemaVersion = matching("three numbers, such as "+SchemaVersion, `^\d+\.\d+\.\d+$`)
	assetID       = matching("sha256: and 64 lower-case hex digits", `^sha256:[0-9a-f]{64}$`)
	category      = oneOf("repair", "optimize", "innovate", "explore")
	sourceType    = oneOf("generated", "reused", "reference", "user_authored")
	blastRadius   = open(keys{"files!": count, "lines!": count})
	outcome       = open(keys{"status!": oneOf("success", "failed"), "score!": share})

	triggerContext = closed(keys{
		"prompt": textUpTo(2000), "reasoning_trace": textUpTo(4000), "context_signals": texts, "session_id": text, "agent_model": text,
	})

	schemas = map[string]rule{TypeGene: geneSchema, TypeCapsule: capsuleSchema, TypeEvent: eventSchema}
)

var geneSchema = closed(keys{
	"type!": oneOf(TypeGene), "schema_version!": schemaVersion, "id!": someText, "asset_id!": assetID,
	"category!": category, "signals_match!": someList(text), "strategy!": someList(text), "validation!": someList(text),
	"constraints!": open(keys{"max_files!": whole(1), "forbidden_paths!": someList(text)}),

	"summary": text, "preconditions": texts, "epigenetic_marks": texts,
	"learning_history": listOf(open(keys{
		"at": text, "outcome": text, "mode": text, "reason_class": text, "retryable": boolean, "learning_signals": texts,
	}), 0, 20),
	"anti_patterns": listOf(open(keys{"at": text, "mode": text, "reason_class": text, "learning_signals": texts}), 0, 12),
	"routing_hint": orNull(closed(keys{
		"tier": oneOf("cheap", "mid", "expensive"), "reasoning_level": oneOf("off", "low", "medium", "high"),
	})),
	"tool_policy": orNull(closed(keys{"allow_only": someList(someText), "deny": someList(someText), "severity": oneOf("warn", "block")})),
	"claims": orNull(list(closed(keys{
		"predicate!": someText, "kind": oneOf("behavioral", "structural", "performance", "safety"),
	}))),
	"scope":            orNull(closed(keys{"signals": someList(someText), "predicate": someText})),
	"runtime_profile":  orNull(closed(keys{"runtime": someText, "env_class": oneOf("ci", "local", "prod", "sandbox")})),
	"verifier_profile": orNull(closed(keys{"verifier": someText, "decision": oneOf("pass", "fail", "inconclusive")})),
})

var capsuleSchema = closed(keys{
	"type!": oneOf(TypeCapsule), "schema_version!": schemaVersion, "id!": someText, "asset_id!": assetID,
	"trigger!": someList(text), "gene!": someText, "summary!": someText, "confidence!": share,
	"blast_radius!": blastRadius, "outcome!": outcome,

	"strategy": texts, "success_streak": count, "a2a": anyObject, "trigger_context": triggerContext,
	"success_reason": orNull(text), "gene_library_version": orNull(text), "reused_asset_id": orNull(text),
	"env_fingerprint": orNull(anyObject), "content": orNull(anyObject), "diff": orNull(anyObject),
	"source_type": orNull(sourceType), "scope": orNull(list(someText)), "pack_of": orNull(list(assetID)),
	"cost_tokens": orNull(count), "cost_usd": orNull(amount), "cost_tier": orNull(oneOf("cheap", "standard", "premium")),
	"visibility":        orNull(oneOf("private", "unlisted", "public")),
	"author":            orNull(closed(keys{"handle!": someText, "evox_install_id!": someText})),
	"execution_trace":   list(open(keys{"stage": oneOf("build", "validate", "canary")})),
	"resolution_status": orNull(oneOf("pending", "suppressed_observationally", "resolved_by_evidence", "regressed", "inconclusive")),
	"derivation_tokens": orNull(closed(keys{"input_tokens!": count, "output_tokens!": count, "total_tokens!": count, "basis": text})),
	"proof_of_work": closed(keys{
		"kind!":            oneOf("git_diff", "artifact_hash", "external_receipt", "tool_call_trace"),
		"git_diff":         open(keys{"files": count, "lines": count, "patch_ref": text}),
		"artifact_hash":    open(keys{"sha256": text, "mime": text, "size": count}),
		"external_receipt": open(keys{"provider": text, "receipt_id": text, "ts": text}),
		"tool_call_trace":  open(keys{"calls": count, "ref": text}),
	}),
})

var eventSchema = closed(keys{
	"type!": oneOf(TypeEvent), "schema_version!": schemaVersion, "id!": someText, "asset_id!": assetID,
	"intent!": category, "signals!": texts, "genes_used!": texts, "mutation_id!": text,
	"blast_radius!": blastRadius, "outcome!": outcome, "source_type!": sourceType,

	"parent": orNull(text), "capsule_id": orNull(text), "reused_asset_id": orNull(text), "validation_report_id": orNull(text),
	"personality_state": orNull(anyObject), "env_fingerprint": orNull(anyObject), "meta": orNull(anyObject),
	"trigger_context": orNull(triggerContext),
})
