{# A Repeater over a list of one entry or none shows a control only where the task asks for it. #}
{% set unit = "$_form.units[{{idx}}]" %}
{% macro html(name, value) %}
<HyperText name="{{ name }}" value="{{ value }}" valueType="text" inline="true" selectionEnabled="false"/>
{% endmacro %}
{% macro of_answer(control) %}
<View className="criterion">
  <Header value="{{ control.heading | literal }}" size="5"/>
  <Choices name="{{ control.name }}" toName="{{ judged }}" choice="single-radio" showInline="true"
           required="true" requiredMessage="Choose a label for {{ control.criterion }}, or skip this answer.">
    {% for option, key in control.options %}
    <Choice value="{{ option.name | literal }}" alias="{{ option.name }}"{{ {"hotkey": key, "hint": option.meaning or none} | xmlattr }}/>
    {% endfor %}
  </Choices>
</View>
{% endmacro %}
{% macro of_unit(control) %}
<View className="criterion">
  {% if of_units | length > 1 %}<Header value="{{ control.criterion | literal }}" size="5"/>{% endif %}
  {# Boxes, since a browser would take the radio buttons of all units for one group. #}
  <Choices name="{{ control.name }}" toName="_unit_{{ '{{idx}}' }}" choice="single" showInline="true"
           required="true" requiredMessage="Choose a label wherever the edge is amber, or skip this answer.">
    {% for option, key in control.options %}
    {# The editor would bind a key to this unit for good. It gets one that nobody presses. #}
    <Choice value="{{ option.name | literal }}" alias="{{ option.name }}" hotkey="ctrl+alt+shift+f19"
            html="{{ option.name | forceescape | forceescape }}{% if key %}&lt;kbd&gt;[{{ key }}]&lt;/kbd&gt;{% endif %}"{{ {"hint": option.meaning or none} | xmlattr }}/>
    {% endfor %}
  </Choices>
</View>
{% endmacro %}
<View className="audit reading">
  <Style>{{ style | safe }}</Style>
  <View className="exhibits">
    <View className="given">{{ html("_given", "$_form.given") }}</View>
    <View className="sides">
      {{ html(judged, "$_form.judged") }}
      {% if of_units %}
      <Repeater on="$_form.units" indexFlag="{{ '{{idx}}' }}">
        <View className="unit">
          {{ html("_unit_{{idx}}", unit ~ ".html") }}
          <View className="beside">
            {% for control in of_units %}
            <Repeater on="{{ unit }}.{{ control.flag }}" indexFlag="{{ '{{once}}' }}">{{ of_unit(control) }}</Repeater>
            {% endfor %}
          </View>
        </View>
      </Repeater>
      {% endif %}
    </View>
  </View>
  <View className="asked">
    <View className="criteria">
      {% for control in of_units %}
      <View className="criterion-above"><Header value="For each {{ noun }}, {{ control.heading | literal }}" size="5"/></View>
      {% endfor %}
      {% for control in of_answers %}
      {% if of_units %}
      <Repeater on="$_form.{{ control.flag }}" indexFlag="{{ '{{once}}' }}">{{ of_answer(control) }}</Repeater>
      {% else %}
      {{ of_answer(control) }}
      {% endif %}
      {% endfor %}
    </View>
    <TextArea name="note" toName="{{ judged }}" placeholder="Note (optional), then Enter" rows="1"
              maxSubmissions="1" editable="true"/>
  </View>
  <View className="guidelines">
    <Header value="Guidelines" size="5"/>
    {{ html("the-guidelines", guidelines) }}
  </View>
</View>
