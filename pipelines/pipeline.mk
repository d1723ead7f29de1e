# Runs a pipeline file as a Make DAG, through the separate binaries:
#
#   make -f pipeline.mk PIPELINE=shop.yaml [OUT=folder] [SET='date=2025-01-31 title=two\ words ...'] [-j]
#
# To swap a stage, set its variable to another program. That gets the stage's arguments:
#
#   [INPUT] --pipeline FILE [--name ANALYSIS] [--set NAME=VALUE]... -o FOLDER
#
# Make cannot name every file, so the targets are the tasks' ids. A path only ever reaches the shell, in quotes.

# The binaries' folder, with a closing slash; empty to use the PATH.
BIN =
# More flags for every stage that is not swapped, such as --threads 2.
FLAGS =
SESSIONIZE = $(call binary,sessionize)
SEGMENT = $(call binary,segment)
MATCH = $(call binary,match)
RETENTION = $(call binary,retention)
TREND = $(call binary,trend)
AGGREGATE = $(call binary,aggregate)

space := $() $()
define newline


endef
quoted = '$(subst ','\'',$1)'
# Make splits words at spaces, so those within a word are written as in a URL.
as_text = $(subst %25,%,$(subst %20,$(space),$1))

# A value from the shell is taken as it is: Make would drop the `$b` of `a$b`.
from_shell := $(foreach name,PIPELINE OUT SET BIN,$(if $(filter command environment,$(origin $(name))),$(name)))
$(foreach name,$(from_shell),$(eval override $(name) := $$(value $(name))))
ifneq ($(subst $(newline),x,$(PIPELINE)$(OUT)$(SET)$(BIN)),$(PIPELINE)$(OUT)$(SET)$(BIN))
    $(error Make cannot pass on a line break in PIPELINE, OUT, SET or BIN: use `eventrail run`)
endif

binary = $(if $(BIN),$(call quoted,$(BIN)$1),$1)
pairs := $(subst \$(space),%20,$(subst %,%25,$(SET)))
variables := $(foreach pair,$(pairs),--set $(call quoted,$(call as_text,$(pair))))
file := $(call quoted,$(if $(filter -%,$(firstword $(PIPELINE))),./)$(PIPELINE))
# A swapped stage may call `eventrail plan` too.
export PATH := $(if $(BIN),$(if $(filter /%,$(firstword $(BIN))),,$(CURDIR)/)$(BIN):)$(PATH)
# The first two lines are the output folder and the store.
plan := $(shell $(call binary,eventrail) plan --make $(file) $(variables) $(if $(OUT),--output=$(call quoted,$(OUT))) \
    | sed '1,2{s/%/%25/g;s/ /%20/g;}')
ifeq ($(plan),)
    $(error cannot plan PIPELINE=$(PIPELINE))
endif
out := $(call as_text,$(firstword $(plan)))
store := $(call as_text,$(filter-out -,$(word 2,$(plan))))
lines := $(wordlist 3,$(words $(plan)),$(plan))
path = $(call quoted,$(out)/$1)

# The analyses read the store itself, unless another program writes or reads `sessions`, which needs plain tables.
sharers := $(foreach line,$(lines),$(if $(findstring :sessions:,$(line)),$(word 2,$(subst :, ,$(line)))))
reads_store := $(if $(filter-out file,$(foreach stage,SESSIONIZE $(sharers),$(origin $(stage)))),,$(store))
is_store = $(and $(reads_store),$(filter sessions,$1))

# These take a task's id. Another program's folder has no manifest, so our stage would refuse to replace it: it gets a
# name of its own.
is_swapped = $(filter-out file,$(origin $(stage.$1)))
folder = $(if $(call is_store,$1),$(call quoted,$(store)),$(call path,$1$(if $(call is_swapped,$1),.swapped)))
input = $(foreach before,$(after.$1),$(call folder,$(before)))
output = $(if $(call is_store,$1),--state,-o) $(call folder,$1)
command = $($(stage.$1))$(if $(after.$1), $(call input,$1)) --pipeline $(file)$(if $(findstring /,$1), --name $(notdir $1))
flags = $(if $(call is_swapped,$1),,$(FLAGS))

# A task's mark is written when it has succeeded, and holds all that its answer depends on.
mark = $(call path,.stamps/$1/make)
# A failed check exits 3, after writing. In a whole run, the other tasks and the report are made before Make fails.
failed = $(call path,.stamps/$1/failed)
or_note_failure = $(if $(filter-out pipeline,$(MAKECMDGOALS)),, || { test $$? = 3 && touch $(call failed,$1); })
settings = $(call quoted,$(key.$1) $($(stage.$1)) $(call flags,$1) $(call input,$1) $(call folder,$1))$(held)
# Another run may have added to the store, or erased from it.
held := $(if $(store),"$$(cat $(call quoted,$(store)/_manifest.json) 2> /dev/null | cksum)")
scripts = $(if $(call is_swapped,$1),$(foreach word,$($(stage.$1)),$(call quoted,$(word))))
is_forced := $(findstring B,$(firstword -$(MAKEFLAGS)))
is_current = $(and $(if $(is_forced)$(filter $(after.$1),$(due)),,yes),$(shell \
    test -d $(call folder,$1) && test ! -e $(call failed,$1) || exit; \
    test "$$(cat $(call mark,$1) 2> /dev/null)" = $(call settings,$1) || exit; \
    for path in $(call folder,$1) $(call input,$1); do test ! "$$path" -nt $(call mark,$1) || exit; done; \
    for path in $(call scripts,$1); do test ! -f "$$path" || test ! "$$path" -nt $(call mark,$1) || exit; done; \
    echo yes))

# A swapped folder is Make's own if it lists its files in `.made`, and has no others.
swapped = $(call path,$1.swapped)
is_made = (cd $(call swapped,$1) && test -f .made && ! find . ! -type d | grep -qvxFf .made) 2> /dev/null
building = $(call path,.swapping/$1.swapped)

# The analysis has printed its headline already. Results from before a stage was swapped back would be exported beside
# the new ones.
define run_own
$(call command,$1) $(variables) $(call flags,$1) $(call output,$1)$(if $(filter $1,$(results)), > /dev/null)$(call or_note_failure,$1)
$(if $(filter $1,$(results)),@if $(call is_made,$1); then rm -r $(call swapped,$1); fi)
endef

# The program writes to a new folder, so a failure leaves the earlier one whole, and no earlier file is read again.
define run_swapped
@test ! -e $(call swapped,$1) || $(call is_made,$1) || rmdir $(call swapped,$1) 2> /dev/null || { \
    printf 'error: cannot replace %s\n  cause: %s\n  help:  %s\n' $(call swapped,$1) \
    'it holds files that Make did not put there' 'move them away, or give another OUT=' >&2; exit 2; }
@rm -rf $(call building,$1) && mkdir -p $(call path,.swapping/$(dir $1)) $(call path,$(dir $1))
$(call command,$1) $(variables) -o $(call building,$1)
@cd $(call building,$1) && touch .made && find . ! -type d > .made
@rm -rf $(call swapped,$1) && mv $(call building,$1) $(call swapped,$1)
endef

tasks :=
due :=
results :=
# $1 is the task, $2 its stage, $3 the task that it reads or `-`, and $4 the key of its settings and files.
define task
stage.$1 := $2
after.$1 := $(filter-out -,$3)
key.$1 := $4
tasks += $1
results += $(if $(filter AGGREGATE,$2),$1)
due += $$(if $$(call is_current,$1),,$1)
$1: $(filter-out -,$3)
endef
task_of = $(call task,$(word 1,$1),$(word 2,$1),$(word 3,$1),$(word 4,$1))
$(foreach line,$(lines),$(eval $(call task_of,$(subst :, ,$(line)))))

.DEFAULT_GOAL := pipeline
.PHONY: pipeline $(tasks)
pipeline: $(tasks)

# A stage that fails after writing must not pass for up to date.
$(due):
	@rm -f $(call mark,$@) $(call failed,$@) && mkdir -p $(call path,.stamps/$@)
	$(call $(if $(call is_swapped,$@),run_swapped,run_own),$@)
	@printf %s $(call settings,$@) > $(call mark,$@)

# What was made for an analysis that the file no longer has would be exported as current.
stale := $(filter-out $(tasks),$(shell (cd $(call path,.stamps) && ls -d -- */*/make */*/run) 2> /dev/null \
    | sed -n 's|^\([A-Za-z0-9/_-]*\)/[a-z]*$$|\1|p'))
define remove_swapped
@if $(call is_made,$1); then rm -r $(call swapped,$1); fi; rm -f $(call mark,$1)

endef
ifneq ($(stale),)
.PHONY: prune
pipeline: prune
prune:
	$(call binary,eventrail) run --prune $(file) $(variables) -o $(call quoted,$(out))
	$(foreach task,$(sort $(stale)),$(call remove_swapped,$(task)))
endif

# The report's mark tells which results it shows, and whether another command has written it since.
report := $(call path,report.html)
reported := $(foreach task,$(results),$(call folder,$(task)))
report_mark := $(call path,.stamps/report)
shown := { echo $(results); cat $(report); } 2> /dev/null | cksum
is_report_due := $(and $(reported),$(or $(strip $(due)),$(shell \
    test "$$($(shown))" = "$$(cat $(report_mark) 2> /dev/null)" || echo yes; \
    for path in $(file) $(reported); do test ! "$$path" -nt $(report) || echo yes; done)))
ifneq ($(is_report_due),)
pipeline:
	$(call binary,eventrail) report $(reported) -o $(report)
	@$(shown) > $(report_mark)
	@$(foreach task,$(due),test ! -e $(call failed,$(task)) &&) true || { echo 'error: a check failed' >&2; exit 3; }
endif
