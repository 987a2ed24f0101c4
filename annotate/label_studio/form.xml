{% macro exhibit(field) %}
<View className="exhibit {{ field.kind }}">
  <Header value="{{ field.title | literal }}" size="5"/>
  <View className="box">
    <Paragraphs name="{{ field.key }}" value="${{ field.key }}" layout="none" nameKey="title" textKey="text"/>
  </View>
</View>
{% endmacro %}
<View className="audit">
  <Style>{{ style | safe }}</Style>
  <View className="exhibits{{ " beside" if beside }}">
    <View className="given">{% for field in given %}{{ exhibit(field) }}{% endfor %}</View>
    <View className="sides">{% for field in judged %}{{ exhibit(field) }}{% endfor %}</View>
  </View>
  <View className="asked">
    <View className="criteria">
      {% for control in controls %}
      <View className="criterion">
        <Header value="{{ control.heading | literal }}" size="5"/>
        <Choices name="{{ control.name }}" toName="{{ judged[-1].key }}" choice="single-radio" showInline="true"
                 required="true" requiredMessage="{{ control.reminder }}">
          {% for option, key in control.options %}
          <Choice value="{{ option.name | literal }}" alias="{{ option.name }}"{{ {"hotkey": key, "hint": option.meaning or none} | xmlattr }}/>
          {% endfor %}
        </Choices>
      </View>
      {% endfor %}
    </View>
    <TextArea name="note" toName="{{ judged[-1].key }}" placeholder="Note (optional), then Enter" rows="1"
              maxSubmissions="1" editable="true"/>
  </View>
  <View className="guidelines">
    <Header value="Guidelines" size="5"/>
    <HyperText name="the-guidelines" inline="true" selectionEnabled="false" value="{{ guidelines }}"/>
  </View>
</View>
